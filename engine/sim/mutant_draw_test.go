package sim_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// mutantVariable names the one mutant that is switched on in a process.
const mutantVariable = "FOLDOUT_MUTANT"

func inRepository(t *testing.T, file string) string {
	absolute, err := filepath.Abs(filepath.Join("..", "..", file))
	stopOn(t, err)
	return absolute
}

// everyMutant lists the mutants of the engine, its rules and the fold.
func everyMutant(t *testing.T) (all []mutant) {
	repository := os.DirFS(inRepository(t, "."))
	stopOn(t, fs.WalkDir(repository, "engine", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Dir(file) == "engine/sim" || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(repository, file)
		if err == nil {
			all = append(all, mutantsOf(t, file, string(source))...)
		}
		return err
	}))
	return all
}

// id is a mutant's place in the draw. It depends on nothing but the seed and the
// mutant's own name, so an edit elsewhere in the engine leaves the draw nearly as it was.
func (m mutant) id() string {
	sum := sha256.Sum256(fmt.Append(nil, *firstSeed, " ", m.name))
	return fmt.Sprintf("%x", sum[:5])
}

// drawMutants returns the first so many mutants that compile.
func drawMutants(t *testing.T, all []mutant, count int) []mutant {
	drawn := slices.SortedFunc(slices.Values(all), func(a, b mutant) int { return cmp.Compare(a.id(), b.id()) })
	drawn = drawn[:min(2*count, len(drawn))]
	blamed := regexp.MustCompile(`mutant-([0-9a-f]+):`)
	for {
		// With -e the compiler lists every error of a package, and not only the first ten.
		out, err := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-e", "-overlay", overlayWithAll(t, drawn), "../...").CombinedOutput()
		if err == nil {
			break
		}
		before := len(drawn)
		for _, match := range blamed.FindAllSubmatch(out, -1) {
			drawn = slices.DeleteFunc(drawn, func(m mutant) bool { return m.id() == string(match[1]) })
		}
		if len(drawn) == before {
			t.Fatalf("the engine does not compile, and no mutant is to blame: %v\n%s", err, out)
		}
	}
	if len(drawn) < count {
		t.Fatalf("only %d mutants compile", len(drawn))
	}
	return drawn[:count]
}

// overlayWithAll puts every mutant into the engine at once, since compiling the tests
// takes far longer than most mutants survive them. Each function begins with an
// edited copy of its body for each of its mutants:
//
//	if activeMutant == "07c1…" { the edited body; return }
func overlayWithAll(t *testing.T, mutants []mutant) string {
	sources := map[string]string{}
	// Going from the end of a file to its start keeps the earlier offsets true.
	for _, m := range slices.SortedStableFunc(slices.Values(mutants), func(a, b mutant) int { return b.body.from - a.body.from }) {
		file, body := inRepository(t, m.file), m.editedBody()
		if !m.returnsValue {
			body += "\nreturn"
		}
		// The line directives make the compiler blame the mutant for an error in its copy.
		line := 1 + strings.Count(m.source[:m.body.from], "\n")
		branch := fmt.Sprintf("\n//line mutant-%[1]s:1\nif activeMutant == %[1]q {%s\n}\n//line %s:%d\n", m.id(), body, file, line)
		source := cmp.Or(sources[file], m.source)
		sources[file] = source[:m.body.from] + branch + source[m.body.from:]

		folder := filepath.Dir(file)
		sources[filepath.Join(folder, "active_mutant.go")] = fmt.Sprintf("package %s\nimport \"os\"\nvar activeMutant = os.Getenv(%q)\n", filepath.Base(folder), mutantVariable)
	}
	return overlayOf(t, sources)
}
