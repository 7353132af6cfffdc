package main

import (
	"context"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
)

// policyPack forbids boxes whose content is "public", and advises against "untagged".
type policyPack struct {
	rpc.UnimplementedAnalyzerServer
}

func (policyPack) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: "1.0.0"}, nil
}

func (policyPack) GetAnalyzerInfo(context.Context, *emptypb.Empty) (*rpc.AnalyzerInfo, error) {
	return &rpc.AnalyzerInfo{Name: "house-rules", Version: "1.0.0"}, nil
}

func (policyPack) Analyze(_ context.Context, request *rpc.AnalyzeRequest) (*rpc.AnalyzeResponse, error) {
	content := request.Properties.GetFields()["content"].GetStringValue()
	level, found := map[string]rpc.EnforcementLevel{"public": rpc.EnforcementLevel_MANDATORY, "untagged": rpc.EnforcementLevel_ADVISORY}[content]
	if !found {
		return &rpc.AnalyzeResponse{}, nil
	}
	return &rpc.AnalyzeResponse{Diagnostics: []*rpc.AnalyzeDiagnostic{{
		PolicyName: "no-" + content, PolicyPackName: "house-rules", PolicyPackVersion: "1.0.0",
		Message: "A box must not be " + content + ".", EnforcementLevel: level, Urn: request.Urn,
	}}}, nil
}
