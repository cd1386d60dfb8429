package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Shard says which part of a selection a report covers.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
	// Split is a digest of how the runs are divided among the shards. It is the same in all shards of one selection.
	Split string `json:"split"`
}

// ParseShard parses a shard of the form I/N, such as 2/4.
func ParseShard(text string) (Shard, error) {
	before, after, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(before)
	count, countErr := strconv.Atoi(after)
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return Shard{}, errors.New("want I/N, with I from 1 to N, as in 2/4")
	}
	return Shard{Index: index, Count: count}, nil
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Read loads the report in a folder.
func Read(dir string) (r Report, _ error) {
	file := filepath.Join(dir, jsonFile)
	data, err := os.ReadFile(file)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%s: %w", file, err)
	}
	return r, nil
}

// Merge combines the reports of shards, which are keyed by folder name. The result has an error unless each shard appears exactly once.
func Merge(parts map[string]Report) (merged Report) {
	failf := func(format string, args ...any) { merged.Errors = append(merged.Errors, fmt.Sprintf(format, args...)) }
	var first *Shard
	names := map[int]string{}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		part := parts[name]
		for _, problem := range part.Errors {
			failf("%s: %s", name, problem)
		}
		first = cmp.Or(first, part.Shard)
		switch {
		case part.Shard == nil:
			failf("%s is not the report of a finished shard", name)
		case part.Shard.Count != first.Count || part.Shard.Split != first.Split:
			failf("%s comes from another selection, profile or number of shards than %s", name, names[first.Index])
		case names[part.Shard.Index] != "":
			failf("%s and %s are both shard %d", names[part.Shard.Index], name, part.Shard.Index)
		default:
			names[part.Shard.Index] = name
			merged.add(part)
		}
	}
	if first != nil && len(names) < first.Count {
		var missing []string
		for index := 1; index <= first.Count && len(missing) < maxMissingShown; index++ {
			if names[index] == "" {
				missing = append(missing, Shard{Index: index, Count: first.Count}.String())
			}
		}
		failf("missing shards: %s", strings.Join(missing, ", "))
	}
	slices.SortFunc(merged.Scenarios, func(a, b Scenario) int { return cmp.Compare(a.Name, b.Name) })
	return merged
}

const maxMissingShown = 50

func (r *Report) add(part Report) {
	if r.Started.IsZero() || part.Started.Before(r.Started) {
		r.Started = part.Started
	}
	r.Run = strings.TrimPrefix(r.Run+", "+part.Run, ", ")
	r.Seconds = max(r.Seconds, part.Seconds)
	r.Scenarios, r.Points = append(r.Scenarios, part.Scenarios...), append(r.Points, part.Points...)
	for _, c := range part.Clusters {
		if !slices.ContainsFunc(r.Clusters, func(other Cluster) bool { return reflect.DeepEqual(c, other) }) {
			r.Clusters = append(r.Clusters, c)
		}
	}
	for _, notice := range part.Notices {
		// Leave out the caveats, because Write adds them again.
		if !slices.Contains(r.Notices, notice) && !slices.Contains(part.caveats(), notice) {
			r.Notices = append(r.Notices, notice)
		}
	}
}
