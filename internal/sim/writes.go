package sim

import "github.com/seatrial-k8s/seatrial/internal/kube"

// Writes says how much of the real controller's work on one kind a fake does.
// Several fakes may declare the same kind, and a lookup needs only one of them.
type Writes struct {
	Kind kube.Kind
	// Missing is set for a kind of which the real controller creates objects, and the fake creates none.
	Missing bool
	// Status has the fields below status that the fake keeps as the real one does. A path covers all below it.
	// Paths are dotted, with [] for each entry of a list. Any other status field of the kind is refused.
	Status []string
	// Conditions has the types of the conditions that it sets as the real one does, each with the reasons that it gives.
	// A condition that the real one sets only for something that the fake refuses is listed too, since it is rightly absent.
	Conditions map[string][]string
	// MissingConditions are the types that the real one can set and the fake does not.
	MissingConditions []string
	// Events has the reasons of the events that it records about the kind's objects. Any other reason is refused.
	Events []string
	// MissingFields are those that the real one writes, and the fake leaves out or fills in another way.
	// A label or an annotation is written as metadata.labels[KEY].
	MissingFields []string
	// Owner is set for a built-in kind if the fake stands in for the kind's own controller. A fake is the owner of its custom kinds anyway.
	// Status, Conditions and Events refuse nothing unless an owner runs, because a real controller may write the rest.
	Owner bool
	// MissingEvents are reasons that the real one records and the fake does not. They count where no owner runs.
	MissingEvents []string
	// EventMessages are messages of its events, with * for any text. A step may look for one of them without a reason.
	EventMessages []string
}
