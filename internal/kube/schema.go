package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/match"
)

// The CRD of a fake passes extra information in a field's description, after one of these prefixes.
const (
	// RefusalPrefix is followed by the reason why the field cannot be used.
	RefusalPrefix = "seatrial refuses: "
	// CoreTypePrefix is followed by the name of the core/v1 type that a schemaless field holds.
	CoreTypePrefix = "seatrial type: "
)

// Schema returns the kind's schema as the cluster publishes it.
func (c *Client) Schema(ctx context.Context, kind Kind) (*match.Schema, error) {
	if _, err := c.Namespaced(kind); err != nil || c.Schemas == nil {
		return nil, err
	}
	// Retry, because the API server serves a new CRD a moment before it publishes the CRD's schema.
	ctx, cancel := clock.WithTimeout(ctx, time.Minute)
	defer cancel()
	var found *match.Schema
	err := Retry(ctx, func() (err error) {
		found, err = c.Schemas(ctx, kind)
		return err
	})
	return found, err
}

type openAPISchema struct {
	Ref                  string `json:"$ref"`
	AllOf                []*openAPISchema
	Type                 string
	Description          string
	Pattern              string
	Enum                 []any
	Properties           map[string]*openAPISchema
	Items                *openAPISchema
	AdditionalProperties json.RawMessage
	IntOrString          bool   `json:"x-kubernetes-int-or-string"`
	PreserveUnknown      bool   `json:"x-kubernetes-preserve-unknown-fields"`
	Embedded             bool   `json:"x-kubernetes-embedded-resource"`
	Kinds                []Kind `json:"x-kubernetes-group-version-kind"`
}

type schemas struct {
	server rest.Interface

	mu     sync.Mutex
	named  map[string]*openAPISchema
	kinds  map[Kind]*openAPISchema
	linked map[*openAPISchema]*match.Schema
}

func newSchemas(server rest.Interface) *schemas {
	return &schemas{server: server, named: map[string]*openAPISchema{}, kinds: map[Kind]*openAPISchema{}, linked: map[*openAPISchema]*match.Schema{}}
}

func (s *schemas) find(ctx context.Context, kind Kind) (*match.Schema, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Always fetch the schemas of core/v1 too, because other groups refer to its types.
	for _, needed := range []Kind{Pod, kind} {
		if s.kinds[needed] != nil {
			continue
		}
		if err := s.fetch(ctx, needed); err != nil {
			return nil, fmt.Errorf("cannot read the schema of %s: %w", needed.Kind, err)
		}
		if s.kinds[needed] == nil {
			return nil, fmt.Errorf("the cluster publishes no schema for %s", needed.Kind)
		}
	}
	return s.link(s.kinds[kind]), nil
}

func (s *schemas) fetch(ctx context.Context, kind Kind) error {
	group := "apis/" + kind.Group
	if kind.Group == "" {
		group = "api"
	}
	data, err := s.server.Get().AbsPath("/openapi/v3", group, kind.Version).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return err
	}
	var document struct {
		Components struct{ Schemas map[string]*openAPISchema }
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return err
	}
	for name, schema := range document.Components.Schemas {
		s.named[name] = schema
		for _, described := range schema.Kinds {
			s.kinds[described] = schema
		}
	}
	return nil
}

func (s *schemas) link(from *openAPISchema) *match.Schema {
	if from == nil {
		return nil
	}
	if reason, ok := strings.CutPrefix(from.Description, RefusalPrefix); ok {
		return &match.Schema{Refusal: reason}
	}
	if name, ok := strings.CutPrefix(from.Description, CoreTypePrefix); ok {
		return s.link(s.named["io.k8s.api.core.v1."+name])
	}
	switch {
	case strings.HasSuffix(from.Ref, ".resource.Quantity"):
		// The API server always returns the quantities of built-in kinds as strings. It returns those of custom kinds as they were written.
		return &match.Schema{Quantity: true, Type: "string"}
	case from.IntOrString && strings.Contains(from.Pattern, "KMGTPE"):
		return &match.Schema{Quantity: true}
	case from.Ref != "":
		return s.link(s.named[path.Base(from.Ref)])
	case len(from.AllOf) == 1:
		return s.link(from.AllOf[0])
	case s.linked[from] != nil:
		return s.linked[from]
	}
	linked := &match.Schema{Type: from.Type, Enum: from.Enum, Open: from.PreserveUnknown || from.Embedded}
	s.linked[from] = linked
	linked.Entries = s.link(from.Items)
	var values *openAPISchema
	if json.Unmarshal(from.AdditionalProperties, &values) == nil {
		linked.Entries = s.link(values)
	}
	if len(from.Properties) > 0 {
		linked.Fields = map[string]*match.Schema{}
		for name, property := range from.Properties {
			linked.Fields[name] = s.link(property)
		}
	}
	return linked
}
