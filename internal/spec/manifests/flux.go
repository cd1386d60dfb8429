package manifests

import (
	"maps"
	"path"
	"path/filepath"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/helmrelease"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

const (
	fluxGroup = "kustomize.toolkit.fluxcd.io"
	argoGroup = "argoproj.io"
)

// fluxKustomization has the variables that a Flux Kustomization substitutes in a folder.
type fluxKustomization struct {
	// folder is its spec.path, with a leading and a trailing slash.
	folder    string
	variables map[string]string
}

type fluxKustomizations []fluxKustomization

// readFluxKustomizations returns the Kustomizations that have postBuild. It reads no Secret, whose content must not reach a report.
func readFluxKustomizations(documents []*yamlfile.Node) (all fluxKustomizations) {
	for _, document := range documents {
		if variables := postBuildVariables(document, documents); variables != nil {
			all = append(all, fluxKustomization{folder: strings.TrimSuffix(path.Clean("/"+document.Get("spec", "path").Text()), "/") + "/", variables: variables})
		}
	}
	return all
}

// postBuildVariables returns nil unless a document is a Kustomization with postBuild.
func postBuildVariables(document *yamlfile.Node, documents []*yamlfile.Node) map[string]string {
	postBuild := document.Get("spec", "postBuild")
	if groupOf(document) != fluxGroup || postBuild == nil {
		return nil
	}
	var entries []yamlfile.Field
	for _, from := range postBuild.Get("substituteFrom").List() {
		entries = append(entries, helmrelease.ConfigMapData(from, "", documents).Entries()...)
	}
	variables := map[string]string{}
	for _, entry := range append(entries, postBuild.Get("substitute").Entries()...) {
		// Skip a value that still refers to a variable, because a parent Kustomization supplies it.
		if !reference.MatchString(entry.Value.Text()) {
			variables[entry.Key] = strings.ReplaceAll(entry.Value.Text(), "\n", "")
		}
	}
	return variables
}

// variablesFor returns the variables of each Kustomization that applies a file or a folder, which means those with the longest matching path.
// If no Kustomization matches, it returns the variables that have no conflicting values in any Kustomization, and false.
func (all fluxKustomizations) variablesFor(origin string) (each []map[string]string, isApplied bool) {
	longest := 0
	for _, k := range all {
		if !strings.Contains(filepath.ToSlash(origin)+"/", k.folder) || len(k.folder) < longest {
			continue
		}
		if len(k.folder) > longest {
			each, longest = nil, len(k.folder)
		}
		each = append(each, k.variables)
	}
	if len(each) > 0 {
		return each, true
	}
	agreed := map[string]string{}
	for _, k := range all {
		maps.Copy(agreed, k.variables)
	}
	for _, k := range all {
		maps.DeleteFunc(agreed, func(name, value string) bool {
			own, isSet := k.variables[name]
			return isSet && own != value
		})
	}
	return []map[string]string{agreed}, false
}
