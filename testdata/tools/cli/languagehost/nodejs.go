package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

const outOfMemoryAdvice = "Detected a possible out of memory error. " +
	"Consider increasing the memory available to the nodejs process by setting the `nodeargs` runtime option in Pulumi.yaml " +
	"to `nodeargs: --max-old-space-size=<size>` where `<size>` is the maximum memory in megabytes that can be allocated to nodejs. " +
	"See https://www.pulumi.com/docs/concepts/projects/project-file/#runtime-options"

type nodeHost struct{ *host }

// Run hands the program to the entry point of its own @pulumi/pulumi.
func (h nodeHost) Run(ctx context.Context, request *rpc.RunRequest) (*rpc.RunResponse, error) {
	dir := request.Info.ProgramDirectory
	script, err := sdkScript(dir, "run", "pulumi install")
	if err != nil {
		return &rpc.RunResponse{Error: err.Error()}, nil //nolint:nilerr // The engine expects it in the response.
	}
	config, err := configVariables(request.Config, request.ConfigSecretKeys)
	if err != nil {
		return nil, err
	}

	options := nodeOptionsOf(request.Info)
	var printed strings.Builder
	code, err := h.run(ctx, program{
		path:   "node",
		args:   slices.Concat(options.nodeArgs, []string{script}, h.scriptArguments(request)),
		dir:    dir,
		env:    slices.Concat(config, options.env),
		stderr: io.MultiWriter(os.Stderr, &printed),
	})
	if err != nil {
		return &rpc.RunResponse{Error: fmt.Sprintf("Problem executing program (could not run language executor): %v", err)}, nil
	}
	return nodeResponse(code, printed.String()), nil
}

func (h nodeHost) scriptArguments(request *rpc.RunRequest) []string {
	args := []string{
		"--engine", h.engineAddress,
		"--monitor", request.MonitorAddress,
		"--organization", request.Organization,
		"--project", request.Project,
		"--stack", request.Stack,
		"--root-directory", request.Info.RootDirectory,
		"--pwd", request.Info.ProgramDirectory,
		"--parallel", strconv.Itoa(int(request.Parallel)),
	}
	if request.DryRun {
		args = append(args, "--dry-run")
	}
	return append(args, request.Info.EntryPoint)
}

func nodeResponse(code int, stderr string) *rpc.RunResponse {
	if code == 0 {
		return &rpc.RunResponse{}
	}
	if code == exitAlreadyReported {
		return &rpc.RunResponse{Bail: true}
	}
	message := fmt.Sprintf("Program exited with non-zero exit code: %d", code)
	ranOutOfMemory := strings.Contains(stderr, "<--- Last few GCs --->")
	if ranOutOfMemory {
		message += ". " + outOfMemoryAdvice
	}
	return &rpc.RunResponse{Error: message}
}

// nodeOptions is what the runtime's options in Pulumi.yaml mean for the process.
type nodeOptions struct {
	nodeArgs []string
	env      []string
}

func nodeOptionsOf(info *rpc.ProgramInfo) nodeOptions {
	given := info.Options.GetFields()
	options := nodeOptions{nodeArgs: strings.Fields(given["nodeargs"].GetStringValue())}

	typescript, isGiven := given["typescript"]
	if !isGiven || typescript.GetBoolValue() {
		options.env = append(options.env, "PULUMI_NODEJS_TYPESCRIPT=true")
	}
	tsconfig := given["tsconfig"].GetStringValue()
	if tsconfig != "" {
		options.env = append(options.env, "PULUMI_NODEJS_TSCONFIG_PATH="+tsconfig)
	}
	return options
}

// sdkScript finds an entry point of the SDK that code in dir would import. remedy is the command to suggest if there is none.
func sdkScript(dir, name, remedy string) (string, error) {
	resolve := exec.Command("node", "--print", "require.resolve(process.argv[1])", "@pulumi/pulumi/cmd/"+name)
	resolve.Dir = dir
	path, err := resolve.Output()
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		//nolint:revive,staticcheck // It is the real host's sentence.
		return "", fmt.Errorf("It looks like the Pulumi SDK has not been installed. Have you run %s?\n", remedy)
	}
	if err != nil {
		return "", fmt.Errorf("could not find node on the $PATH: %w", err)
	}
	return strings.TrimSpace(string(path)), nil
}
