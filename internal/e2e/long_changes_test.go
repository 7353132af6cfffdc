//go:build long

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/result"
)

func TestComponentsAssetsAndDynamicProviders(t *testing.T) {
	job := newJob(t)
	program := func(zone string) {
		job.Write("site/index.html", "in zone "+zone)
		job.TypeScript(`const shop = new pulumi.ComponentResource("acme:app:Shop", "shop");
const orders = new pulumi.ComponentResource("acme:db:Database", "orders", {}, { parent: shop });
new Box("instance", { zone: "` + zone + `" }, { parent: orders });
new Box("page", { content: new pulumi.asset.FileAsset("./site/index.html") });
new (class extends pulumi.dynamic.Resource {})({ create: async () => ({ id: "made-by-code", outs: {} }) }, "made", { size: 1 });`)
	}
	program("a")
	up := job.Pass("up")
	assert.Equal(t, `{"create":6}`, up.Outputs["change-counts"])
	assert.Contains(t, up.Summary, "- created (6)")
	assert.NotRegexp(t, "made-by-code|exports.handler", reportOf(up)+up.File("result-file"))

	program("b")
	report := reportOf(job.Pass("preview"))
	assert.Contains(t, report, "to replace: `instance` (`testbed:index:Box`) in `shop` › `orders`, forced by `zone`")
	assert.Regexp(t, `- content: "\[\./site/index\.html, content \w{12}\]"\n\+ content: "\[\./site/index\.html, content \w{12}\]"`, report)
}

func TestPreviewThatDidNotFinishKnowsNoChanges(t *testing.T) {
	job := newJob(t)
	job.TypeScript(`new Box("a", {});`)
	job.Pass("up")
	job.TypeScript(`new Box("a", {}).id.apply(() => { throw new Error("halfway"); });`)
	assert.Empty(t, job.Fail("program", "preview").Outputs["has-changes"])
	assert.Empty(t, job.Fail("program", "up", with{"forbid": "delete"}).Outputs["has-changes"])
}

func TestRenameWithAReplacementIsOneReplacement(t *testing.T) {
	t.Parallel()
	for option, want := range map[string]string{"deleteBeforeReplace: false": "\n", "deleteBeforeReplace: true": "; **the old one is deleted first**\n"} {
		t.Run(option, func(t *testing.T) {
			job := newJob(t)
			job.Program("old: {zone: a}")
			job.Deploy()
			job.Program(boxWith("new", "{zone: b}", fmt.Sprintf("aliases: [%q], %s", urn("old"), option)))
			job.Fail("forbidden-change", "preview", with{"forbid": "delete **::old"})
			for _, command := range []string{"preview", "up"} {
				step := job.Pass(command)
				assert.Len(t, decoded[result.Result](t, step.File("result-file")).Changes, 1)
				assert.Equal(t, `{"replace":1,"same":1}`, step.Outputs["change-counts"])
				assert.Contains(t, step.Summary, "`new` (`testbed:index:Box`), renamed from `old`, forced by `zone`"+want)
				assert.Equal(t, 1, strings.Count(step.Summary, "`new`"))
			}
		})
	}
}
