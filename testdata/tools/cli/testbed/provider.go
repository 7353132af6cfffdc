package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
)

// A Box is a file in the folder $TESTBED_CLOUD. These are its inputs.
var boxInputs = map[string]string{
	"content":      "",        // any value; editing the file makes it drift
	"zone":         "string",  // a change replaces the box
	"name":         "string",  // set by autoName
	"autoName":     "boolean", // derive name from the engine's random seed
	"seconds":      "number",  // how long a create or update takes
	"status":       "string",  // shown while it waits
	"warn":         "string",  // logged, in previews too
	"fail":         "string",  // the error of a create or update
	"failDelete":   "string",  // the error of a delete
	"leakPassword": "boolean", // log the secret output
}

var wire = plugin.MarshalOptions{KeepUnknowns: true, KeepSecrets: true, SkipNulls: true}

type provider struct {
	rpc.UnimplementedResourceProviderServer
	engine rpc.EngineClient
}

func boxFile(id string) string { return filepath.Join(os.Getenv("TESTBED_CLOUD"), id+".box") }

// installedVersion lets one binary stand for any version.
func installedVersion() string {
	path, _ := os.Executable()
	if version, ok := strings.CutPrefix(filepath.Base(filepath.Dir(path)), "resource-testbed-v"); ok {
		return version
	}
	return "1.0.0"
}

func (provider) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: installedVersion()}, nil
}

func (provider) GetSchema(context.Context, *rpc.GetSchemaRequest) (*rpc.GetSchemaResponse, error) {
	type object = map[string]any
	inputs, outputs := object{}, object{"password": object{"type": "string", "secret": true}}
	for name, kind := range boxInputs {
		inputs[name] = object{"type": kind}
		if kind == "" {
			inputs[name] = object{"$ref": "pulumi.json#/Any"}
		}
		outputs[name] = inputs[name]
	}
	schema, err := json.Marshal(object{"name": "testbed", "version": installedVersion(), "resources": object{
		"testbed:index:Box": object{"inputProperties": inputs, "properties": outputs},
	}})
	return &rpc.GetSchemaResponse{Schema: string(schema)}, err
}

func (provider) Configure(context.Context, *rpc.ConfigureRequest) (*rpc.ConfigureResponse, error) {
	return &rpc.ConfigureResponse{AcceptSecrets: true, SupportsPreview: true}, nil
}

func (provider) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (provider) Check(_ context.Context, request *rpc.CheckRequest) (*rpc.CheckResponse, error) {
	if inputs := request.News.GetFields(); inputs["autoName"].GetBoolValue() {
		if inputs["name"] = request.Olds.GetFields()["name"]; inputs["name"] == nil {
			inputs["name"] = structpb.NewStringValue(fmt.Sprintf("box-%.4x", sha256.Sum256(request.RandomSeed)))
		}
	}
	return &rpc.CheckResponse{Inputs: request.News}, nil
}

func (provider) Diff(_ context.Context, request *rpc.DiffRequest) (*rpc.DiffResponse, error) {
	before, beforeErr := plugin.UnmarshalProperties(request.Olds, wire)
	after, afterErr := plugin.UnmarshalProperties(request.News, wire)
	diff := &rpc.DiffResponse{Changes: rpc.DiffResponse_DIFF_NONE}
	for name := range boxInputs {
		if key := resource.PropertyKey(name); !before[key].DeepEquals(after[key]) {
			diff.Changes, diff.Diffs = rpc.DiffResponse_DIFF_SOME, append(diff.Diffs, name)
			if name == "zone" {
				diff.Replaces = []string{name}
			}
		}
	}
	return diff, errors.Join(beforeErr, afterErr)
}

func (p provider) Create(ctx context.Context, request *rpc.CreateRequest) (*rpc.CreateResponse, error) {
	id := url.QueryEscape(resource.URN(request.Urn).Name())
	if zone := request.Properties.GetFields()["zone"].GetStringValue(); zone != "" {
		id += "@" + zone
	}
	outputs, err := p.store(ctx, request.Urn, id, request.Properties, request.Preview)
	return &rpc.CreateResponse{Id: id, Properties: outputs}, err
}

func (p provider) Update(ctx context.Context, request *rpc.UpdateRequest) (*rpc.UpdateResponse, error) {
	outputs, err := p.store(ctx, request.Urn, request.Id, request.News, request.Preview)
	return &rpc.UpdateResponse{Properties: outputs}, err
}

func (p provider) store(ctx context.Context, urn, id string, box *structpb.Struct, preview bool) (*structpb.Struct, error) {
	fields := box.GetFields()
	text := func(name string) string {
		if secret := fields[name].GetStructValue(); secret != nil {
			return secret.Fields["value"].GetStringValue()
		}
		return fields[name].GetStringValue()
	}
	say := func(severity rpc.LogSeverity, message string) {
		if message != "" {
			_, _ = p.engine.Log(ctx, &rpc.LogRequest{Urn: urn, Severity: severity, Message: message, Ephemeral: severity == rpc.LogSeverity_INFO})
		}
	}
	say(rpc.LogSeverity_WARNING, text("warn"))
	if preview {
		return box, nil
	}
	password := "pw-" + id + "-5c1e77b09d"
	if fields["leakPassword"].GetBoolValue() {
		say(rpc.LogSeverity_WARNING, "the password is "+password)
	}
	if seconds := fields["seconds"].GetNumberValue(); seconds > 0 {
		say(rpc.LogSeverity_INFO, text("status"))
		_ = os.WriteFile(boxFile(id)+".started", nil, 0o600)
		time.Sleep(time.Duration(seconds * float64(time.Second)))
	}
	if text("fail") != "" {
		return nil, errors.New(text("fail"))
	}
	content, _ := json.Marshal(fields["content"].AsInterface())
	outputs, err := plugin.UnmarshalProperties(box, wire)
	if err := errors.Join(err, os.WriteFile(boxFile(id), content, 0o600)); err != nil {
		return nil, err
	}
	outputs["password"] = resource.MakeSecret(resource.NewProperty(password))
	return plugin.MarshalProperties(outputs, wire)
}

func (provider) Read(_ context.Context, request *rpc.ReadRequest) (*rpc.ReadResponse, error) {
	stored, err := os.ReadFile(boxFile(request.Id))
	if errors.Is(err, os.ErrNotExist) {
		return &rpc.ReadResponse{}, nil
	}
	if len(request.Properties.GetFields()) == 0 { // An import knows nothing but the id.
		request.Properties = &structpb.Struct{Fields: map[string]*structpb.Value{}}
		request.Inputs = &structpb.Struct{Fields: map[string]*structpb.Value{}}
	}
	if content := new(structpb.Value); string(stored) != "null" && content.UnmarshalJSON(stored) == nil {
		request.Properties.Fields["content"], request.Inputs.Fields["content"] = content, content
	}
	return &rpc.ReadResponse{Id: request.Id, Properties: request.Properties, Inputs: request.Inputs}, err
}

func (provider) Delete(_ context.Context, request *rpc.DeleteRequest) (*emptypb.Empty, error) {
	if problem := request.Properties.GetFields()["failDelete"].GetStringValue(); problem != "" {
		return nil, errors.New(problem)
	}
	return &emptypb.Empty{}, os.RemoveAll(boxFile(request.Id))
}
