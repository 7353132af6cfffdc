package install

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
)

const prAdvice = "A pr#N build is a CI artifact of pulumi/pulumi: set GITHUB_TOKEN to a token that may read it."

// pullRequestBuild installs the CLI that pulumi/pulumi's CI built for a pull request's last commit.
func (c *CLI) pullRequestBuild(ctx context.Context, number string) (*pulumi.CLI, error) {
	if c.GitHubToken == "" {
		return nil, fmt.Errorf("there is no token for pr#%s. %s", number, prAdvice)
	}
	var pull struct{ Head struct{ SHA string } }
	if err := c.askGitHub(ctx, "pulls/"+number, &pull); err != nil {
		return nil, err
	}
	// The commit becomes part of a folder's name.
	if !filepath.IsLocal(pull.Head.SHA) {
		return nil, fmt.Errorf("pull request %s of pulumi/pulumi names no commit", number)
	}
	return c.provide(ctx, "pr-"+pull.Head.SHA, func(work *staging) error {
		return c.downloadArtifact(ctx, number, pull.Head.SHA, work)
	})
}

func (c *CLI) downloadArtifact(ctx context.Context, number, commit string, work *staging) error {
	address, err := c.findArtifact(ctx, commit)
	if err != nil {
		return err
	}
	c.Log.Warnf("The build of pr#%s has no checksum, so it is not verified.", number)
	request := c.githubRequest("the build of pr#"+number, address)
	request.Into = &fetch.Folder{Path: work.path("artifact")}
	if err := c.Downloads.Get(ctx, request, work.path("archive")); err != nil {
		return err
	}
	// The artifact is a zip file around the archive of the CLI. The pattern matches both .tar.gz and .zip.
	inner, _ := filepath.Glob(filepath.Join(work.path("artifact"), "pulumi-*.*z*"))
	if len(inner) == 0 {
		return fmt.Errorf("the artifact of pr#%s holds no archive of the CLI", number)
	}
	return fetch.Unpack(inner[0], work.path("unpacked"))
}

// findArtifact returns the address of this platform's build in the newest CI run that still has one.
func (c *CLI) findArtifact(ctx context.Context, commit string) (string, error) {
	var runs struct {
		Newest []struct{ ID int64 } `json:"workflow_runs"`
	}
	if err := c.askGitHub(ctx, "actions/runs?head_sha="+commit, &runs); err != nil {
		return "", err
	}
	name := "artifacts-cli-" + c.Platform.OS + "-" + c.Platform.Arch
	for _, run := range runs.Newest {
		var found struct {
			Artifacts []struct {
				Expired bool
				URL     string `json:"archive_download_url"`
			}
		}
		if err := c.askGitHub(ctx, fmt.Sprintf("actions/runs/%d/artifacts?name=%s", run.ID, name), &found); err != nil {
			return "", err
		}
		if len(found.Artifacts) == 0 {
			continue
		}
		artifact := found.Artifacts[0]
		if !artifact.Expired && fetch.IsURL(artifact.URL) {
			return artifact.URL, nil
		}
	}
	return "", fmt.Errorf("no CI run of pulumi/pulumi at %s has the artifact %s; it may have expired", commit, name)
}

func (c *CLI) askGitHub(ctx context.Context, path string, into any) error {
	name, _, _ := strings.Cut("pulumi/pulumi/"+path, "?")
	request := c.githubRequest(name, c.GitHubAPI+"/repos/pulumi/pulumi/"+path)
	return c.Downloads.Read(ctx, request, c.Scratch, func(data []byte) error { return json.Unmarshal(data, into) })
}

func (c *CLI) githubRequest(name, address string) fetch.Request {
	source := fetch.Source{URL: address}
	if fetch.SameOrigin(address, c.GitHubAPI) {
		source.Authorization = "Bearer " + c.GitHubToken
	}
	return fetch.Request{Name: name, Sources: []fetch.Source{source}, Advice: prAdvice}
}
