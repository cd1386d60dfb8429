package own

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAStageOfTeardownLastsWhileItMakesProgress(t *testing.T) {
	for want, pause := range map[string]time.Duration{"": time.Minute, "see the profile's timeouts.teardown": 2 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			c := &Teardown{Timeout: time.Minute}
			err := c.Stage(t.Context(), func(ctx context.Context) error {
				for range 10 {
					time.Sleep(pause)
					c.madeProgress()
				}
				return context.Cause(ctx)
			})
			if want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, want)
			}
		})
	}
}
