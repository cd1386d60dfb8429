package manifests

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Repository reads objects as a GitOps controller would get them. Unlike Read, it renders charts, fills in Flux's variables, and leaves out what is encrypted.
type Repository struct {
	// Values are files that override the values of each chart, in order.
	Values []Path
	// Namespace is the release namespace for every chart. It may be empty.
	Namespace string
	// Variables override the variables of Flux's Kustomizations.
	Variables map[string]string
}

// Read reads each path. It adds the values for Kueue's chart to the documents, in a form that kueueconfig.Find can read.
func (r Repository) Read(ctx context.Context, paths ...Path) (*Set, error) {
	set := &Set{repository: &r, origins: map[*yamlfile.Node]string{}, named: paths}
	set.variables = variables{used: sets.New[string](), defaults: sets.New[string](), filled: sets.New[*yamlfile.Node]()}
	set.deliveredBy, set.usedByEdits = map[*yamlfile.Node]*delivery{}, sets.New[string]()
	set.owners, set.postRendered = sets.New[yamlfile.Pos](), sets.New[yamlfile.Pos]()
	if err := set.readPaths(paths); err != nil {
		return nil, err
	}
	// Apply the deliveries before removing encrypted objects, because a patch may target such an object.
	if err := set.deliver(); err != nil {
		return nil, err
	}
	// Fill in variables before rendering charts, because a release's values may use them. Rendering can add variables and Applications, so repeat both steps.
	for _, step := range []func() error{set.addUnusedComponents, set.fillVariables, func() error { return set.readCharts(ctx) }, set.deliver, set.fillVariables, set.finish} {
		set.Documents = slices.DeleteFunc(set.Documents, set.skipsEncrypted)
		if err := step(); err != nil {
			return nil, err
		}
	}
	set.warnAboutUndelivered()
	set.describeVariables()
	for _, name := range set.Unlisted {
		set.warnf(path.Join("not-listed", name), yamlfile.Pos{File: name}, "this was left out, because no kustomization lists it; to check it, name it")
	}
	for _, name := range set.links {
		set.warnf(path.Join("link-not-followed", name), yamlfile.Pos{File: name}, "this link to a folder was not followed; to check it, name it")
	}
	// Return only ErrAmbiguous. Any other mistake in a Configuration would keep Kueue from starting, and the caller reports it that way.
	config, err := kueueconfig.Find(set.Documents)
	if errors.Is(err, kueueconfig.ErrAmbiguous) {
		return nil, err
	}
	return set, checkFilled(config)
}

func (s *Set) warnf(id string, at yamlfile.Pos, format string, args ...any) {
	if warning := (report.Finding{ID: id, At: at.String(), Text: fmt.Sprintf(format, args...)}); !slices.Contains(s.Warnings, warning) {
		s.Warnings = append(s.Warnings, warning)
	}
}

func (s *Set) notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// isEncrypted reports whether SOPS has encrypted a document, or a part of it.
func isEncrypted(document *yamlfile.Node) bool {
	sops := document.Get("sops")
	return sops.Get("mac") != nil || sops.Get("version") != nil
}

func (s *Set) skipsEncrypted(document *yamlfile.Node) bool {
	if !isEncrypted(document) {
		return false
	}
	name, id := nameOf(document)
	if strings.Contains(name, "ENC[") || document.Get("kind") == nil {
		name, id = "file", document.File
	}
	s.warnf(path.Join("encrypted", id), document.Pos, "the %s was left out, because SOPS has encrypted it", name)
	return true
}

// nameOf returns an object's name for use in a message, and for use in the ID of a warning.
func nameOf(document *yamlfile.Node) (name, id string) {
	kind := document.Get("kind").Text()
	name = path.Join(document.Get("metadata", "namespace").Text(), document.Get("metadata", "name").Text())
	return kind + " " + name, path.Join(kind, name)
}

// IsCompared reports whether a comparison sees all of a document that Repository.Read has returned. It sees only a part of a chart's values.
func IsCompared(document *yamlfile.Node) bool {
	return kueueconfig.IsObject(document) || document.Get("kind").Text() == "Configuration"
}
