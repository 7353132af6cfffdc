package main

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

// RunPlugin runs a policy pack that is written with @pulumi/policy.
func (nodeHost) RunPlugin(request *rpc.RunPluginRequest, stream rpc.LanguageRuntime_RunPluginServer) error {
	if request.Kind != string(apitype.AnalyzerPlugin) {
		return fmt.Errorf("this host runs policy packs, and no plugin of the kind %q", request.Kind)
	}
	ctx := stream.Context()
	dir := request.Info.ProgramDirectory
	streams, stdout, stderr, err := rpcutil.MakeRunPluginStreams(stream, false)
	if err != nil {
		return err
	}
	defer streams.Close()
	script, err := sdkScript(dir, "run-policy-pack", "npm install in "+dir)
	if err != nil {
		return err
	}

	// A pack reads its stack from the environment, but the engine names the stack only to a plugin that is already
	// listening. The SDK's proxy listens in the pack's place until then.
	proxy, packStdout, err := sdk.NewPolicyProxy(ctx, stdout)
	if err != nil {
		return fmt.Errorf("could not start policy pack proxy: %w", err)
	}
	stack, err := proxy.AwaitConfiguration(ctx)
	if err != nil {
		return fmt.Errorf("could not get stack configuration: %w", err)
	}
	stackEnv, err := stackVariables(stack)
	if err != nil {
		return err
	}

	pack := exec.CommandContext(ctx, "node", slices.Concat([]string{script}, request.Args, []string{dir})...)
	pack.Dir = dir
	pack.Env = slices.Concat(request.Env, nodeOptionsOf(request.Info).env, stackEnv)
	pack.Stdout = packStdout
	pack.Stderr = stderr
	if err := pack.Start(); err != nil {
		return packFailure(err)
	}
	if err := proxy.Attach(ctx, pack); err != nil {
		return packFailure(fmt.Errorf("could not attach policy pack proxy: %w", err))
	}
	return nil
}

// stackVariables describes the stack to a pack. There is none when a pack is only asked for its policies.
func stackVariables(stack *rpc.AnalyzerStackConfigureRequest) ([]string, error) {
	if stack == nil {
		return nil, nil
	}
	config, err := configVariables(stack.Config, nil)
	if err != nil {
		return nil, err
	}
	return append(config,
		"PULUMI_NODEJS_ORGANIZATION="+stack.Organization,
		"PULUMI_NODEJS_PROJECT="+stack.Project,
		"PULUMI_NODEJS_STACK="+stack.Stack,
		fmt.Sprintf("PULUMI_NODEJS_DRY_RUN=%t", stack.DryRun),
	), nil
}

//nolint:staticcheck // These are the real host's sentences.
func packFailure(err error) error {
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		return fmt.Errorf("Program exited with non-zero exit code: %d", exit.ExitCode())
	}
	return fmt.Errorf("Problem executing plugin program (could not run language executor): %w", err)
}
