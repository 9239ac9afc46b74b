package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/foldout-dev/foldout/"

// layers are in the order that imports may point against.
var layers = []string{"events", "engine", "projections", "adapters", "cmd"}

func within(pkg string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return pkg == tree || strings.HasPrefix(pkg, tree+"/") })
}

// forbidden returns why one package may not import another, or "".
func forbidden(pkg, imported string) string {
	own, isOwn := strings.CutPrefix(imported, module)
	layer := func(p string) int { return slices.IndexFunc(layers, func(l string) bool { return within(p, l) }) }
	standard := !strings.Contains(strings.Split(imported, "/")[0], ".")
	switch {
	case isOwn && layer(own) > layer(pkg):
		return "imports point from cmd to adapters, projections, engine and events"
	case within(pkg, "projections") && !within(pkg, "projections/analysis") && isOwn && within(own, "engine", "projections/analysis") && own != "engine/state":
		return "showing history must not run the rules"
	case pkg == "engine/state" && isOwn && !within(own, "events"):
		return "the fold must not depend on the rules"
	case within(imported, "github.com/cockroachdb/pebble") && !within(pkg, "projections/journal"):
		return "only the journal knows of Pebble"
	case within(pkg, "adapters/client") && !standard && !within(own, "events", "adapters/client", "github.com/nats-io/nats.go"):
		return "the client needs only events and nats.go"
	case within(pkg, "adapters/worker", "adapters/fleetlock") && isOwn && !within(own, "events", "adapters/client", "adapters/internal/wait", "adapters/internal/group", "adapters/internal/program"):
		return "subscribers are built on the client alone"
	case within(pkg, "events", "engine") && within(imported, "os", "net", "sync", "context", "crypto/rand", "log", "syscall", "github.com/nats-io"):
		return "the core does no I/O and has no hidden input"
	}
	return ""
}

// hiddenInput returns what is not deterministic about a piece of code, or "".
func hiddenInput(node ast.Node) string {
	switch n := node.(type) {
	case *ast.GoStmt:
		return "a goroutine"
	case *ast.BasicLit:
		if n.Kind == token.FLOAT {
			return "a float"
		}
	case *ast.Ident:
		if n.Name == "float64" || n.Name == "float32" {
			return "a float"
		}
	case *ast.SelectorExpr:
		if pkg, ok := n.X.(*ast.Ident); ok {
			name := pkg.Name + "." + n.Sel.Name
			if slices.Contains([]string{"time.Now", "time.Since", "time.Until", "time.LoadLocation", "time.Local", "uuid.New", "uuid.NewString", "rand.Int", "rand.IntN", "rand.N"}, name) {
				return name
			}
		}
	}
	return ""
}

// eachSource visits every Go file of the product.
func eachSource(t *testing.T, visit func(pkg string, files *token.FileSet, source *ast.File)) {
	t.Helper()
	root, files := repoRoot(t), token.NewFileSet()
	for _, layer := range layers {
		visited := 0
		err := filepath.WalkDir(filepath.Join(root, layer), func(file string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == "testdata") {
				return fs.SkipDir
			}
			if err != nil || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
				return err
			}
			source, err := parser.ParseFile(files, file, nil, parser.SkipObjectResolution)
			if err == nil {
				visited++
				visit(path.Dir(filepath.ToSlash(file[len(root)+1:])), files, source)
			}
			return err
		})
		if err != nil || visited == 0 {
			t.Fatalf("read %d files of %s: %v", visited, layer, err)
		}
	}
}

func TestImportsPointOneWayAndTheCoreIsDeterministic(t *testing.T) {
	eachSource(t, func(pkg string, files *token.FileSet, source *ast.File) {
		for _, imported := range source.Imports {
			if why := forbidden(pkg, strings.Trim(imported.Path.Value, `"`)); why != "" {
				t.Errorf("%v imports %s, but %s", files.Position(imported.Pos()), imported.Path.Value, why)
			}
		}
		for node := range ast.Preorder(source) {
			if what := hiddenInput(node); what != "" && within(pkg, "events", "engine") {
				t.Errorf("%v uses %s", files.Position(node.Pos()), what)
			}
		}
	})
}

func TestImportRulesRefuseWhatTheyShould(t *testing.T) {
	for _, c := range [][2]string{
		{"events", module + "engine"},
		{"engine", module + "projections"},
		{"projections/journal", module + "engine"},
		{"adapters/daemon", "github.com/cockroachdb/pebble/v2"},
		{"adapters/client", module + "adapters/internal/stream"},
		{"adapters/worker", module + "engine/state"},
		{"engine/sim", "os"},
	} {
		if forbidden(c[0], c[1]) == "" {
			t.Errorf("%s may import %s", c[0], c[1])
		}
	}
}
