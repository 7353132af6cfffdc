package stacks

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
)

// Two projects of one name, as after a folder was copied, share their stacks' states. Each deletes the other's resources.

const twinAdvice = "Give one of them another name, or list its folder under skip: in stackhand.yaml."

// checkNames refuses the stacks if one's project has a twin in work-dir, on the same backend or with a stack to run too.
func (t *tree) checkNames(chosen []*stack, v *surveyor) error {
	for _, s := range chosen {
		for _, twin := range t.named[s.project.Name] {
			if twin == s.project || s.project.IsStandIn || !twin.inScope || len(twin.stacks) == 0 {
				continue
			}
			message := fmt.Sprintf("stacks: the projects in %s and %s are both named %s.", s.project.dir, twin.dir, twin.Name)
			own := v.open(s)
			other := v.open(&stack{project: twin, name: s.name})
			if own == nil || other == nil {
				t.warnf("%s If they share a backend, each deletes the other's resources.", message)
				continue
			}
			// A step's results are by "project/stack".
			sharesResult := !v.query.IsForOtherJobs && slices.Contains(chosen, twin.stack(s.name))
			if own.Place() == other.Place() || sharesResult {
				return result.Fail(result.ReasonInput, message, "Nothing was run. "+twinAdvice)
			}
		}
	}
	return nil
}

// CheckFolder refuses a stack that was last deployed from another folder, if that still has a project of the same name.
// This finds the twin that lies outside work-dir, and tells it from one that another workflow keeps on another backend.
func (c *Checkout) CheckFolder(ctx context.Context, p *project.Project, history pulumi.History) error {
	deploy, _ := history.LastDeploy()
	if c.head == "" || deploy.Folder() == "" || deploy.Folder() == pulumi.FolderID(c.folderOf(p)) {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.load(ctx); err != nil {
		return result.Because(result.ReasonInput, err)
	}
	for _, twin := range c.tree.named[p.Name] {
		if pulumi.FolderID(twin.dir) == deploy.Folder() {
			message := fmt.Sprintf("The stack belongs to the project in %s. The one in %s is also named %s, and would replace its resources.", twin.dir, c.folderOf(p), p.Name)
			return result.Fail(result.ReasonInput, message, "Nothing was changed. "+twinAdvice)
		}
	}
	return nil
}
