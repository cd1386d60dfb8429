package engine

import (
	"context"

	"github.com/seatrial-k8s/seatrial/internal/hook"
)

func (f *fakeSandbox) CheckLookup(hook.Lookup) error { return nil }

func (f *fakeSandbox) Yield(context.Context) error { return nil }
