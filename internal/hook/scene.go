package hook

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Validator is a Go check that a validate step runs. Only a Failure counts as a failed assertion.
type Validator func(ctx context.Context, scene *Scene) error

// Scene gives hooks and validators access to a running scenario.
type Scene struct {
	Client        *kube.Client
	ID, Namespace string
	// Labels must be put on whatever is created outside the namespace.
	Labels  map[string]string
	Profile profile.Profile
	// Faked reports whether a component of the scenario is a fake.
	Faked func(component string) bool
	// Args are the step's `with`. Timeout is its `timeout`, or zero.
	Args    map[string]any
	Timeout time.Duration

	// Now is the scenario's time, which in simulation is virtual.
	Now func() time.Time
	// Watch makes changes in a scope wake up Wait, until ctx ends. The client may be that of any cluster.
	Watch func(ctx context.Context, client *kube.Client, scope kube.Scope) error
	// Wait calls the condition after each change, until it returns "" or an error. Any other text says what is still missing.
	// That text is printed when it changes, and becomes the Failure after the timeout.
	Wait func(ctx context.Context, timeout time.Duration, condition func() (missing string, err error)) error
	// BeforeTeardown registers a function to run after evidence is saved and before the scenario's objects are deleted.
	// AfterTeardown registers one to run after the deletion. The functions run in reverse order, whether the scenario passed or failed.
	BeforeTeardown, AfterTeardown func(work func(ctx context.Context) error)
	// Hide keeps a text out of all messages, reports and evidence.
	Hide func(secret string)
}

// Failure is a failed assertion: the cluster was observed, and is not as the scenario says.
type Failure struct {
	Message string
	// Objects are those whose conditions and events may explain the failure.
	Objects []*kube.Object
	// IsExit is set if the failure reports an ExitError.
	IsExit bool
}

func (f *Failure) Error() string { return f.Message }

// Failf makes a Failure.
func Failf(format string, args ...any) *Failure {
	isExit := slices.ContainsFunc(args, func(arg any) bool {
		_, ok := arg.(*ExitError)
		return ok
	})
	return &Failure{Message: fmt.Sprintf(format, args...), IsExit: isExit}
}

// Skip is the reason why a scenario cannot run here.
type Skip string

func (s Skip) Error() string { return string(s) }

// Skipf makes a Skip.
func Skipf(format string, args ...any) Skip { return Skip(fmt.Sprintf(format, args...)) }

// ExitError is a controller, real or fake, that exited although nobody stopped it.
type ExitError struct {
	Name   string
	Reason error
}

func (e *ExitError) Error() string { return fmt.Sprintf("%s exited: %v", e.Name, e.Reason) }

// CatchPanic runs some work, and returns a panic in it as an error.
func CatchPanic(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
