package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func seconds(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func report(b *testing.B, metrics map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
}

// boxProgram gives the first box the content, and exports an output of the last.
func boxProgram(job *testlab.Job, boxes, content int, output string) {
	lines := []string{fmt.Sprintf(`outputs: {out: "${b%d.%s}"}`, boxes-1, output), fmt.Sprintf("b0: {content: %d}", content)}
	for i := 1; i < boxes; i++ {
		lines = append(lines, fmt.Sprintf("b%d: {content: %d}", i, i))
	}
	job.Program(lines...)
}

// deployQuickly does without the checkpoints, which would take a large stack many minutes.
func deployQuickly(job *testlab.Job, stack string) {
	job.Pulumi("stack", "select", "--create", stack)
	job.Shell("PULUMI_BACKEND_URL='" + job.Backend + "' PULUMI_SKIP_CHECKPOINTS=true pulumi up --yes --skip-preview")
}

func deployed(b *testing.B, boxes int, output string) *testlab.Job {
	job := testlab.NewJob(b, binary)
	boxProgram(job, boxes, 0, output)
	deployQuickly(job, "dev")
	return job
}

var ownStatus = regexp.MustCompile(`(?s)^Name:\s+(node|MainThread|stackhand)\n.*VmHWM:\s+(\d+).*RssAnon:\s+(\d+)`)

// peaks holds the largest samples. They are not summed over processes: until a child of the binary has started its own
// program, it has the binary's name and shares its memory, which would count twice.
type peaks struct {
	launcherMB, binaryMB, dataMB, cpuSeconds float64
}

func (p *peaks) sample(pid int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	found := ownStatus.FindStringSubmatch(string(status))
	if found == nil {
		return
	}
	residentKB, _ := strconv.ParseFloat(found[2], 64)
	if found[1] != "stackhand" {
		p.launcherMB = max(p.launcherMB, residentKB/1024)
		return
	}
	dataKB, _ := strconv.ParseFloat(found[3], 64)
	p.binaryMB = max(p.binaryMB, residentKB/1024)
	p.dataMB = max(p.dataMB, dataKB/1024)

	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat))
	hasEnded := len(fields) <= 14
	if hasEnded {
		return
	}
	userTicks, _ := strconv.ParseFloat(fields[13], 64)
	systemTicks, _ := strconv.ParseFloat(fields[14], 64)
	p.cpuSeconds = max(p.cpuSeconds, (userTicks+systemTicks)/100)
}

// ownUse runs a step, and samples the memory of the launcher and the binary, and the binary's processor time.
func ownUse(job *testlab.Job, command string, inputs with) map[string]float64 {
	var use peaks
	var done atomic.Bool
	sampled := make(chan struct{})
	step := job.Start(command, inputs)
	go func() {
		defer close(sampled)
		for !done.Load() {
			for _, pid := range job.Processes() {
				use.sample(pid)
			}
			time.Sleep(20 * time.Millisecond)
		}
	}()
	step.Passes()
	done.Store(true)
	<-sampled
	return map[string]float64{
		"binary-cpu-s":     use.cpuSeconds,
		"binary-MB":        use.binaryMB,
		"binary-data-MB":   use.dataMB,
		"with-launcher-MB": use.binaryMB + use.launcherMB,
	}
}

func BenchmarkOwnUseByResources(b *testing.B) {
	for _, boxes := range []int{500, 5000} {
		b.Run(strconv.Itoa(boxes), func(b *testing.B) { report(b, ownUse(deployed(b, boxes, "password"), "up", nil)) })
	}
}

func BenchmarkOwnUseByNewOutputs(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			job := testlab.NewJob(b, binary)
			outputs := map[string]string{}
			for i := range count {
				outputs[fmt.Sprint("output", i)] = fmt.Sprint("value ", i)
			}
			job.Script(jsontext.Compact(map[string]any{"outputs": outputs}))
			report(b, ownUse(job, "up", nil))
		})
	}
}

// BenchmarkOwnUseByStacks deploys stacks that each make a secret, and of which every second one follows another.
func BenchmarkOwnUseByStacks(b *testing.B) {
	for _, count := range []int{20, 200} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			job := testlab.NewJob(b, binary)
			job.Timeout = time.Hour
			for i := range count {
				name := fmt.Sprint("p", i)
				addProject(job, name, name+": {}", `outputs: {password: "${`+name+`.password}"}`)
				if i%2 == 1 {
					job.Write(name+"/stackhand.yaml", fmt.Sprint("after: p", i-1))
				}
			}
			report(b, ownUse(job, "up", allStacks))
		})
	}
}

func Benchmark150MBOfOutput(b *testing.B) {
	job := deployed(b, 1, "id")
	job.Wrap(`if [ "$1" = up ]; then yes ` + strings.Repeat("x", 999) + ` | head -n 150000; fi; exec "$REAL" "$@"`)
	report(b, ownUse(job, "up", nil))
}

func BenchmarkStartAndSize(b *testing.B) {
	var times []float64
	for range 101 {
		times = append(times, 1000*seconds(func() { require.NoError(b, exec.Command(binary, "--version").Run()) }))
	}
	report(b, map[string]float64{"start-ms": median(times), "size-MB": float64(len(testlab.Read(b, binary))) / 1e6})
}

// pinsOn serves count plugins, and returns their pins.
func pinsOn(b *testing.B, count int, content string) (*testlab.Host, []string) {
	files := map[string][]byte{}
	host := testlab.NewHost(b, files)
	archive := testlab.Archive(b, map[string]string{"program": content})
	var pins []string
	for i := range count {
		spec := plugin.Provider(fmt.Sprint("p", i), "1.0.0", host.URL)
		files[spec.Archive()], pins = archive, append(pins, spec.Pin()+" sha256="+testlab.SHA256(archive))
	}
	return host, pins
}

func BenchmarkInstallsWith30PercentFaults(b *testing.B) {
	host, pins := pinsOn(b, 200, strings.Repeat("program", 10_000))
	random := rand.New(rand.NewPCG(5, 6))
	faults := []testlab.Fault{"500", "502", "503", "429", testlab.RateLimit, testlab.Cut, testlab.Stall, testlab.Page, testlab.Garbled, testlab.Hangup}
	host.Next = func() testlab.Fault {
		if random.Float64() < 0.3 {
			return faults[random.IntN(len(faults))]
		}
		return ""
	}
	job, installed := testlab.NewJob(b, binary), 0.0
	for _, pin := range pins { // One at a time, so that the seed decides which request fails.
		if job.Start("", with{"plugins": pin, "download-stall-timeout": "300ms"}).Wait().Code == 0 {
			installed++
		}
	}
	report(b, map[string]float64{"installed-of-200": installed, "requests": float64(len(host.Requests()))})
}

func BenchmarkEightSlowPlugins(b *testing.B) {
	host, pins := pinsOn(b, 9, "program")
	host.Delay = time.Second
	job := testlab.NewJob(b, binary)
	one := seconds(func() { job.Pass("", with{"plugins": pins[8]}) })
	report(b, map[string]float64{"x-one": seconds(func() { job.Pass("", with{"plugins": strings.Join(pins[:8], "\n")}) }) / one})
}

func Benchmark500MBPlugin(b *testing.B) {
	noise := make([]byte, 500e6)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	_, pins := pinsOn(b, 1, string(noise))
	job := testlab.NewJob(b, binary)
	report(b, ownUse(job, "", with{"plugins": pins[0]}))
	info, err := os.Stat(filepath.Join(job.Home, "plugins/resource-p0-v1.0.0/program"))
	require.NoError(b, err)
	require.EqualValues(b, len(noise), info.Size())
}
