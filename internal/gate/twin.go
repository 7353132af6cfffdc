package gate

import (
	"context"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/stacks"
)

// Twin is the deploy.Guard that keeps a copy of a project from deploying over the original.
type Twin struct {
	Checkout *stacks.Checkout
	Project  *project.Project
}

// Admit goes by the folder that the stack was last deployed from.
func (t Twin) Admit(ctx context.Context, turn *deploy.Turn) error {
	history, err := turn.History()
	if err != nil {
		return err
	}
	return t.Checkout.CheckFolder(ctx, t.Project, history)
}

// BeforeChanges has nothing to add to Admit.
func (t Twin) BeforeChanges(context.Context, *deploy.Turn) error { return nil }
