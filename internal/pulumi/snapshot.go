package pulumi

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/result"
)

// Snapshot is a state as an edit of it has to see it.
type Snapshot struct {
	Resources      []Resource
	HasPending     bool
	UsesPassphrase bool
	Written        time.Time
	Export         *Export

	hasOutputs bool
}

// Resource is one of a snapshot, in which it comes after all that it needs.
type Resource struct {
	URN, ID string
	// Parent and Provider are URNs. Needs has both, and all else that the resource depends on.
	Parent, Provider string
	Needs            []string
	IsProtected      bool
	// IsRead marks one that the program only looks up.
	IsRead bool
	// IsOldCopy marks one that has been replaced and not yet deleted. It has the URN of the new one.
	IsOldCopy bool
}

// Snapshot is nil for a stack that does not exist. It needs no passphrase or key.
func (s Stack) Snapshot(ctx context.Context) (*Snapshot, error) {
	export, err := s.Export(ctx)
	if IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var deployment apitype.DeploymentV3
	text, _ := json.Marshal(export.Deployment) // What was decoded encodes.
	if json.Unmarshal(text, &deployment) != nil {
		return nil, errNotAState
	}
	snapshot := &Snapshot{
		HasPending:     len(deployment.PendingOperations) > 0,
		UsesPassphrase: deployment.SecretsProviders != nil && deployment.SecretsProviders.Type == stackconfig.Passphrase,
		Written:        deployment.Manifest.Time,
		Export:         export,
	}
	for _, one := range deployment.Resources {
		snapshot.Resources = append(snapshot.Resources, resourceOf(one))
		snapshot.hasOutputs = snapshot.hasOutputs || (result.IsRoot(string(one.URN)) && len(one.Outputs) > 0)
	}
	return snapshot, nil
}

func resourceOf(stored apitype.ResourceV3) Resource {
	one := Resource{
		URN:         string(stored.URN),
		ID:          string(stored.ID),
		Parent:      string(stored.Parent),
		Provider:    result.ProviderIn(stored.Provider),
		IsProtected: stored.Protect,
		IsRead:      stored.External,
		IsOldCopy:   stored.Delete,
	}
	needs := slices.Concat(stored.Dependencies, stored.ReplaceWith)
	for _, ofProperty := range stored.PropertyDependencies {
		needs = append(needs, ofProperty...)
	}
	one.Needs = []string{one.Parent, one.Provider, string(stored.DeletedWith)}
	for _, urn := range needs {
		one.Needs = append(one.Needs, string(urn))
	}
	slices.Sort(one.Needs)
	return one
}

// IsEmpty reports whether the stack has neither resources nor outputs. It also holds for nil.
func (s *Snapshot) IsEmpty() bool {
	isReal := func(one Resource) bool { return !result.IsBookkeeping(one.URN) }
	return s == nil || (!s.HasPending && !s.hasOutputs && !slices.ContainsFunc(s.Resources, isReal))
}

// IsAsItWas reports whether neither an update nor an edit lies between two snapshots of a stack.
func (s *Snapshot) IsAsItWas(earlier *Snapshot) bool {
	if s.IsEmpty() || earlier.IsEmpty() {
		return s.IsEmpty() && earlier.IsEmpty()
	}
	return s.Written.Equal(earlier.Written) && s.HasPending == earlier.HasPending && reflect.DeepEqual(s.Resources, earlier.Resources)
}

// IsCopyOf reports whether two stacks have what one and the same update has left, under whichever names.
func (s *Snapshot) IsCopyOf(other *Snapshot) bool {
	hasSameID := func(a, b Resource) bool { return a.ID == b.ID }
	return s != nil && other != nil && s.Written.Equal(other.Written) && slices.EqualFunc(s.Resources, other.Resources, hasSameID)
}

// All is empty for nil.
func (s *Snapshot) All() []Resource {
	if s == nil {
		return nil
	}
	return s.Resources
}
