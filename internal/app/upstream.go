package app

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/stackhand/stackhand/internal/result"
)

// upstreamReaders is how many Pulumi processes read referenced stacks at once.
const upstreamReaders = 4

// followLeads learns the secrets that a run's events point to.
func (d *deployment) followLeads(ctx context.Context, leads result.Leads) {
	d.log.Learn(leads.Secrets...)
	d.secrets.AddPlain(leads.Plain...)
	var readers errgroup.Group
	readers.SetLimit(upstreamReaders)
	started := map[string]bool{}
	for _, upstream := range leads.Upstreams {
		if started[upstream.Name] {
			continue
		}
		started[upstream.Name] = true
		readers.Go(func() error {
			secrets, err := d.stack.UpstreamSecrets(ctx, upstream)
			if err != nil {
				return fmt.Errorf("cannot read the secret outputs of the referenced stack %s: %w", upstream.Name, err)
			}
			d.log.Learn(secrets...)
			return nil
		})
	}
	if err := readers.Wait(); err != nil {
		d.upstreamErr = err
	}
}
