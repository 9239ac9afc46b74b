package files

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/foldout-dev/foldout/projections/words"
)

// skipped counts what was passed over. Of an object it keeps only the kind.
type skipped struct {
	kinds      map[string]int
	files      []string // hold something other than objects
	otherFiles int      // were not opened
}

func (s *skipped) object(t objectType) {
	if s.kinds == nil {
		s.kinds = map[string]int{}
	}
	s.kinds[t.String()]++
}

func (s *skipped) file(path string) {
	if name := displayName(path); len(s.files) == 0 || s.files[len(s.files)-1] != name {
		s.files = append(s.files, name)
	}
}

// String returns one sentence, or nothing if nothing was skipped.
func (s *skipped) String() string {
	var parts []string
	if len(s.kinds) > 0 {
		total := 0
		for _, n := range s.kinds {
			total += n
		}
		parts = append(parts, fmt.Sprintf("%s that foldout does not read (%s)", words.Count(total, "object"), few(slices.Sorted(maps.Keys(s.kinds)), 8)))
	}
	if len(s.files) > 0 {
		parts = append(parts, fmt.Sprintf("recordings or content without a kind in %s", few(s.files, 3)))
	}
	if s.otherFiles > 0 {
		parts = append(parts, words.Count(s.otherFiles, "other file"))
	}
	if len(parts) == 0 {
		return ""
	}
	return "skipped " + strings.Join(parts, "; ")
}

func (s *skipped) nothingUsable(paths []string) error {
	problem := listPaths(paths) + ": there is nothing to act on"
	if summary := s.String(); summary != "" {
		problem += ": " + summary
	}
	return errors.New(problem + ". Give foldout specs (kind: Deployment, with no apiVersion), " +
		"MachineDeployments, or MachineConfigPools with their Nodes; a ClusterClass needs the Cluster that uses it")
}

func listPaths(paths []string) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = displayName(path)
	}
	return few(names, 3)
}

func few(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// printable quotes text that a terminal might act on.
func printable(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}
