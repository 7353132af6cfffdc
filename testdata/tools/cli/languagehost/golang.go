package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

type goHost struct{ *host }

// Run compiles the program and runs it.
func (h goHost) Run(ctx context.Context, request *rpc.RunRequest) (*rpc.RunResponse, error) {
	folder, err := os.MkdirTemp("", "pulumi-go.")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	buildTarget := request.Info.Options.GetFields()["buildTarget"].GetStringValue()
	binary := cmp.Or(buildTarget, filepath.Join(folder, "program"))
	if err := h.compile(ctx, request.Info.ProgramDirectory, binary); err != nil {
		return nil, fmt.Errorf("error in compiling Go: %w", err)
	}

	env, err := h.environment(request)
	if err != nil {
		return nil, err
	}
	code, err := h.run(ctx, program{path: binary, dir: request.Pwd, env: env, stderr: os.Stderr})
	switch {
	case err != nil:
		return &rpc.RunResponse{Error: fmt.Sprintf("command errored unexpectedly: %v", err)}, nil
	case code == 0:
		return &rpc.RunResponse{}, nil
	case code == exitAlreadyReported:
		return &rpc.RunResponse{Bail: true}, nil
	default:
		return &rpc.RunResponse{Error: fmt.Sprintf("program exited with non-zero exit code: %d", code)}, nil
	}
}

func (h goHost) compile(ctx context.Context, dir, binary string) error {
	connection, err := grpc.NewClient(h.engineAddress, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer connection.Close()
	showStatus := func(message string) {
		status := &rpc.LogRequest{Severity: rpc.LogSeverity_INFO, Message: message, Ephemeral: true}
		_, _ = rpc.NewEngineClient(connection).Log(ctx, status) // A lost status line is no reason to fail.
	}

	showStatus("Compiling the program ...")
	// With -trimpath, a panic names its files by import path and not by their place in the checkout.
	build := exec.Command("go", "build", "-buildvcs=false", "-trimpath", "-ldflags=-s -w", "-o", binary)
	build.Dir = dir
	build.Stdout = os.Stdout
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("unable to run `go build`: %w", err)
	}
	showStatus("Finished compiling")
	return nil
}

func (h goHost) environment(request *rpc.RunRequest) ([]string, error) {
	config, err := configVariables(request.Config, request.ConfigSecretKeys)
	if err != nil {
		return nil, err
	}
	return append(config,
		"PULUMI_ENGINE="+h.engineAddress,
		"PULUMI_MONITOR="+request.MonitorAddress,
		"PULUMI_ORGANIZATION="+request.Organization,
		"PULUMI_PROJECT="+request.Project,
		"PULUMI_STACK="+request.Stack,
		"PULUMI_ROOT_DIRECTORY="+request.Info.RootDirectory,
		fmt.Sprintf("PULUMI_DRY_RUN=%t", request.DryRun),
		fmt.Sprintf("PULUMI_PARALLEL=%d", request.Parallel),
	), nil
}
