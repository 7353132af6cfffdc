package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
)

// script is the program of the "script" runtime, read from script.json. Old CLIs can run it, which they cannot
// the YAML host, and it can fail the way programs in other languages do.
type script struct {
	Server  string // the provider's download URL
	Version string // of the provider
	Stderr  string // printed first
	Boxes   []struct {
		Name   string
		Inputs map[string]any
	}
	Outputs map[string]any
	Error   string // ends the program after its boxes
}

type scriptHost struct {
	rpc.UnimplementedLanguageRuntimeServer
}

func (scriptHost) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: "1.0.0"}, nil
}

func (scriptHost) GetRequiredPlugins(context.Context, *rpc.GetRequiredPluginsRequest) (*rpc.GetRequiredPluginsResponse, error) {
	return &rpc.GetRequiredPluginsResponse{}, nil
}

func (scriptHost) InstallDependencies(_ *rpc.InstallDependenciesRequest, stream rpc.LanguageRuntime_InstallDependenciesServer) error {
	return stream.Send(&rpc.InstallDependenciesResponse{Stdout: []byte("script dependencies installed\n")})
}

func (scriptHost) Run(ctx context.Context, request *rpc.RunRequest) (*rpc.RunResponse, error) {
	program := script{Version: "1.0.0"}
	source, err := os.ReadFile(filepath.Join(request.Pwd, "script.json"))
	if err == nil {
		err = json.Unmarshal(source, &program)
	}
	if err != nil {
		return nil, err
	}
	fmt.Fprint(os.Stderr, program.Stderr)
	monitor := rpc.NewResourceMonitorClient(dial(request.MonitorAddress))
	root, err := monitor.RegisterResource(ctx, &rpc.RegisterResourceRequest{Type: "pulumi:pulumi:Stack", Name: request.Project + "-" + request.Stack})
	if err != nil {
		return nil, err
	}
	for _, box := range program.Boxes {
		inputs, _ := structpb.NewStruct(box.Inputs) // Decoded JSON always converts.
		if _, err := monitor.RegisterResource(ctx, &rpc.RegisterResourceRequest{
			Type: "testbed:index:Box", Name: box.Name, Parent: root.Urn, Custom: true, Object: inputs,
			Version: program.Version, PluginDownloadURL: program.Server, AcceptSecrets: true,
		}); err != nil {
			return &rpc.RunResponse{Bail: true}, nil //nolint:nilerr // The engine has reported it.
		}
	}
	if program.Error != "" {
		return &rpc.RunResponse{Error: program.Error}, nil
	}
	outputs, _ := structpb.NewStruct(program.Outputs)
	_, err = monitor.RegisterResourceOutputs(ctx, &rpc.RegisterResourceOutputsRequest{Urn: root.Urn, Outputs: outputs})
	return &rpc.RunResponse{}, err
}
