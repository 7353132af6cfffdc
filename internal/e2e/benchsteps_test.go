package e2e

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

const (
	rounds = 5
	// distance is how long a backend takes to answer, and bytesPerSecond how fast each download flows.
	distance       = 15 * time.Millisecond
	bytesPerSecond = 50e6

	bareUp = "pulumi up --non-interactive --yes --skip-preview"
)

// contest is one work, done in turns by a step and by the script that a person would write for it.
type contest struct {
	// prepare comes before each turn, and is not timed. It gets a number that no other turn has.
	prepare func(turn int)
	script  string
	command string
	inputs  with
	// peerCanDoIt also times the action that PEER names.
	peerCanDoIt bool
}

// run reports the script's median time, and each action's median ratio to it. Nobody is logged in at the start of a turn.
// A step includes its post step, and so the script starts Node twice.
func (c contest) run(b *testing.B, job *testlab.Job) {
	turns := 0
	timed := func(work func()) float64 {
		turns++
		c.prepare(turns)
		job.Shell("rm -rf $PULUMI_HOME/credentials.json $PULUMI_HOME/workspaces")
		return seconds(work)
	}
	actions := map[string]string{"x-script": job.Action}
	if c.peerCanDoIt && os.Getenv("PEER") != "" {
		actions["peer-x-script"] = os.Getenv("PEER")
	}
	samples := map[string][]float64{}
	for range 1 + rounds {
		script := timed(func() {
			job.Shell("export PULUMI_BACKEND_URL='" + job.Backend + "'; " + c.script + "; node -e 0; node -e 0")
		})
		samples["script-s"] = append(samples["script-s"], script)
		for unit, action := range actions {
			job.Action = action
			step := timed(func() { job.Post(job.Pass(c.command, c.inputs)) })
			samples[unit] = append(samples[unit], step/script)
		}
	}
	for unit, values := range samples {
		report(b, map[string]float64{unit: median(values[1:])}) // The first round only warms the caches.
	}
}

func withDistantS3(b *testing.B) *testlab.Job {
	job := testlab.NewJob(b, binary)
	job.Timeout = time.Hour
	testlab.NewS3(job).SetFault(func(*http.Request) testlab.S3Fault {
		return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			time.Sleep(distance)
			forward.ServeHTTP(w, r)
		}
	})
	return job
}

func withDistantCloud(b *testing.B) *testlab.Job {
	job := testlab.NewJob(b, binary)
	cloud, err := url.Parse(testlab.NewCloud(b).URL)
	require.NoError(b, err)
	forward := httputil.NewSingleHostReverseProxy(cloud)
	job.Backend = testlab.Serve(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(distance)
		forward.ServeHTTP(w, r)
	}))
	job.Env["PULUMI_ACCESS_TOKEN"] = testlab.CloudToken
	return job
}

// BenchmarkStep changes one resource in each turn.
func BenchmarkStep(b *testing.B) {
	for _, work := range []struct {
		name                           string
		on                             func(*testing.B) *testlab.Job
		stack, command, script, output string
		boxes                          int
	}{
		{"preview-s3", withDistantS3, "dev", "preview", "pulumi preview --non-interactive", "id", 10},
		{"up-s3", withDistantS3, "dev", "up", bareUp, "id", 10},
		{"up-secret-s3", withDistantS3, "dev", "up", bareUp, "password", 10},
		{"up-secret-cloud", withDistantCloud, "octo/dev", "up", bareUp, "password", 10},
		{"up-1000-s3", withDistantS3, "dev", "up", bareUp, "id", 1000},
	} {
		b.Run(work.name, func(b *testing.B) {
			job := work.on(b)
			change := func(turn int) { boxProgram(job, work.boxes, turn, work.output) }
			change(0)
			deployQuickly(job, work.stack)
			inputs := with{"upsert": "false", "stack-name": work.stack}
			contest{prepare: change, script: work.script + " --stack " + work.stack, command: work.command, inputs: inputs, peerCanDoIt: true}.run(b, job)
		})
	}
}

// BenchmarkStepWithGate is held against the preview and the update of a plain "pulumi up --yes".
func BenchmarkStepWithGate(b *testing.B) {
	job := withDistantS3(b)
	previewAndMerge := func(turn int) {
		job.TypeScript(fmt.Sprintf(`for (let n = 0; n < 10; n++) new Box("b" + n, {content: n || "v%d"});`, turn))
		job.CheckTypes()
		job.OnOtherPullRequest(100 + turn)
		job.Post(job.Pass("preview", gated))
		job.Merge(100 + turn)
	}
	contest{prepare: previewAndMerge, script: "pulumi up --non-interactive --yes --stack dev", command: "up", inputs: gated}.run(b, job)
}

// BenchmarkStepWithTwelveStacks has stacks that each wait two seconds for their cloud.
func BenchmarkStepWithTwelveStacks(b *testing.B) {
	job := withDistantS3(b)
	change := func(turn int) {
		for i := range 12 {
			addProject(job, fmt.Sprint("p", i), fmt.Sprintf("b%d: {content: %d, seconds: 2}", i, turn))
		}
		testlab.Commit(b, job.Workspace)
	}
	change(0)
	job.Post(job.Pass("up", allStacks))
	contest{prepare: change, script: "for dir in p*; do " + bareUp + " --stack dev --cwd $dir; done", command: "up", inputs: allStacks}.run(b, job)
}

// fortyStacks are deployed, and have one box each.
func fortyStacks(b *testing.B) *testlab.Job {
	job := withDistantS3(b)
	for i := range 40 {
		addProject(job, fmt.Sprint("p", i), fmt.Sprintf("b%d: {content: 0}", i))
	}
	pushMain(job)
	job.Post(job.Pass("up", allStacks))
	pushMain(job) // The stack files now have their keys.
	job.Post(job.Pass("up", changedStacks))
	return job
}

// BenchmarkStepWithFortyStacks is held against someone who knows which stack has changed, and against a loop over the histories.
func BenchmarkStepWithFortyStacks(b *testing.B) {
	job := fortyStacks(b)
	change := func(turn int) {
		addProject(job, "p7", fmt.Sprintf("b7: {content: %d}", turn))
		pushMain(job)
	}
	b.Run("one-changed", func(b *testing.B) {
		contest{prepare: change, script: bareUp + " --stack dev --cwd p7", command: "up", inputs: changedStacks}.run(b, job)
	})
	b.Run("status", func(b *testing.B) {
		const script = "for dir in p*; do pulumi stack history --json --page-size 1 --stack dev --cwd $dir; done"
		contest{prepare: func(int) {}, script: script, command: "status", inputs: allStacks}.run(b, job)
	})
}

// serveSlowly serves files by their base name.
func serveSlowly(b *testing.B, files map[string]string) string {
	const chunk = 256 << 10
	return testlab.Serve(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content := files[path.Base(r.URL.Path)]
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		start := time.Now()
		for sent := 0; sent < len(content); sent += chunk {
			time.Sleep(time.Duration(float64(sent)/bytesPerSecond*float64(time.Second)) - time.Since(start))
			_, _ = w.Write([]byte(content[sent:min(sent+chunk, len(content))]))
		}
	}))
}

// BenchmarkStepWithColdInstall gets the CLI and three pins that are each as large as the CLI, as a cloud's provider is.
func BenchmarkStepWithColdInstall(b *testing.B) {
	job := testlab.NewJob(b, binary)
	program := testlab.Read(b, testlab.CLI(b)+"/pulumi")
	cli := testlab.Archive(b, map[string]string{"pulumi/pulumi": program})
	provider := testlab.Archive(b, map[string]string{"pulumi-resource-testbed": program})
	name := cliArchiveName()
	files := map[string]string{name: string(cli), "pulumi-3.277.0-checksums.txt": testlab.SHA256(cli) + "  " + name}
	host := serveSlowly(b, files)
	script := fmt.Sprintf("curl -sSf --noproxy '*' %s/%s | tar -xzC $RUNNER_TOOL_CACHE", host, name)
	pins := ""
	for _, version := range []string{"1.0.0", "1.1.0", "1.2.0"} {
		files[archiveName(version)] = string(provider)
		script += fmt.Sprintf("; $RUNNER_TOOL_CACHE/pulumi/pulumi plugin install resource testbed %s --server %s", version, host)
		pins += fmt.Sprintf("testbed %s sha256=%s\n", version, testlab.SHA256(provider))
	}
	forget := func(int) {
		job.Env["PATH"] = job.Root + "/bin:/usr/bin:/bin"
		job.Shell("rm -rf $RUNNER_TOOL_CACHE $PULUMI_HOME; mkdir $RUNNER_TOOL_CACHE $PULUMI_HOME")
	}
	inputs := with{"pulumi-version": "3.277.0", "pulumi-mirror": host, "plugins": pins, "plugin-mirror": host}
	contest{prepare: forget, script: script, inputs: inputs}.run(b, job)
}

// BenchmarkHundredSecrets times an up that changes nothing, with and without the secrets in config-map.
func BenchmarkHundredSecrets(b *testing.B) {
	job := withDistantS3(b)
	job.Program("a: {}")
	job.Pass("up")
	entries := map[string]any{}
	for i := range 100 {
		entries[fmt.Sprint("key", i)] = map[string]any{"value": testlab.SHA256(fmt.Append(nil, i)), "secret": true}
	}
	without := seconds(func() { job.Pass("up") })
	report(b, map[string]float64{"step-s": seconds(func() { job.Pass("up", with{"config-map": jsontext.Compact(entries)}) }), "without-s": without})
}

// BenchmarkParallel creates 64 resources that each wait three seconds for their cloud.
func BenchmarkParallel(b *testing.B) {
	for _, parallel := range []string{"", "16", "32", "64"} {
		b.Run("parallel="+parallel, func(b *testing.B) {
			job := withDistantS3(b)
			var lines []string
			for i := range 64 {
				lines = append(lines, fmt.Sprintf("b%d: {seconds: 3}", i))
			}
			job.Program(lines...)
			report(b, map[string]float64{"step-s": seconds(func() { job.Pass("up", with{"parallel": parallel}) })})
		})
	}
}

// BenchmarkCheckpoints adds 50 resources, which take no time themselves, to stacks of several sizes.
func BenchmarkCheckpoints(b *testing.B) {
	for _, boxes := range []int{10, 300, 1000} {
		for _, skip := range []string{"false", "true"} {
			b.Run(fmt.Sprintf("%d/skip=%s", boxes, skip), func(b *testing.B) {
				job := withDistantS3(b)
				boxProgram(job, boxes, 0, "id")
				deployQuickly(job, "dev")
				boxProgram(job, boxes+50, 0, "id")
				job.Env["PULUMI_SKIP_CHECKPOINTS"] = skip
				report(b, map[string]float64{"step-s": seconds(func() { job.Pass("up") })})
			})
		}
	}
}
