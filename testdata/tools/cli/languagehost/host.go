package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
)

const (
	// exitAlreadyReported is the exit code of both SDKs once they have sent a program's error to the engine.
	exitAlreadyReported = 32
	// gracePeriod is how long an interrupted program has before it is killed.
	gracePeriod = 5 * time.Second
)

// host is what the two languages have in common.
type host struct {
	rpc.UnimplementedLanguageRuntimeServer
	engineAddress string

	cancelled context.Context
	cancel    context.CancelFunc
}

func newHost(engineAddress string) *host {
	cancelled, cancel := context.WithCancel(context.Background())
	return &host{engineAddress: engineAddress, cancelled: cancelled, cancel: cancel}
}

func (*host) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{}, nil
}

// GetRequiredPackages names none, so the engine looks for each provider when the program first uses it.
func (*host) GetRequiredPackages(context.Context, *rpc.GetRequiredPackagesRequest) (*rpc.GetRequiredPackagesResponse, error) {
	return &rpc.GetRequiredPackagesResponse{}, nil
}

// Cancel interrupts the program.
//
//nolint:unparam // The protocol fixes its results.
func (h *host) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	h.cancel()
	return &emptypb.Empty{}, nil
}

// program is a process that runs a user's code.
type program struct {
	path string
	args []string
	dir  string
	env  []string // in addition to the host's own
	// stderr must lead to the host's own, which the engine turns into diagnostics.
	stderr io.Writer
}

// run waits for a program and returns its exit code, which is -1 if a signal ended it.
// The program is interrupted when the engine calls Cancel or hangs up.
func (h *host) run(call context.Context, p program) (int, error) {
	ctx, interrupt := context.WithCancel(call)
	defer interrupt()
	stopWatching := context.AfterFunc(h.cancelled, interrupt)
	defer stopWatching()

	cmd := exec.CommandContext(ctx, p.path, p.args...)
	cmd.Dir = p.dir
	cmd.Env = append(os.Environ(), p.env...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = p.stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = gracePeriod

	err := cmd.Run()
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// configVariables are the variables in which both SDKs expect a stack's configuration.
func configVariables(config map[string]string, secretKeys []string) ([]string, error) {
	// The SDKs cannot read "null", which is how a nil map or slice is encoded.
	if config == nil {
		config = map[string]string{}
	}
	if secretKeys == nil {
		secretKeys = []string{}
	}
	values, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	keys, err := json.Marshal(secretKeys)
	if err != nil {
		return nil, err
	}
	return []string{"PULUMI_CONFIG=" + string(values), "PULUMI_CONFIG_SECRET_KEYS=" + string(keys)}, nil
}
