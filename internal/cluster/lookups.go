package cluster

import (
	"context"

	"github.com/seatrial-k8s/seatrial/internal/hook"
)

func (*worldSandbox) CheckLookup(hook.Lookup) error { return nil }

func (*worldSandbox) Yield(context.Context) error { return nil }

func (*sharedSandbox) CheckLookup(hook.Lookup) error { return nil }

// Yield has nothing to do, because controllers on the wall's clock act whenever they like.
func (*sharedSandbox) Yield(context.Context) error { return nil }
