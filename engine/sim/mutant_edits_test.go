package sim_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
	"testing"
)

// A span is a range of bytes in a source file.
type span struct{ from, to int }

// A mutant is one small, mechanical edit to the body of a function.
type mutant struct {
	// name holds no line number, so that it outlasts edits elsewhere.
	name string
	// file is the path from the root of the repository, and source is all that it holds.
	file, source string
	body, edited span
	replacement  string
	// returnsValue says that the body never runs off its end.
	returnsValue bool
}

var swappedOperators = map[token.Token]token.Token{
	token.LSS: token.LEQ, token.LEQ: token.LSS, token.GTR: token.GEQ, token.GEQ: token.GTR,
	token.EQL: token.NEQ, token.NEQ: token.EQL, token.LAND: token.LOR, token.LOR: token.LAND,
	token.ADD: token.SUB, token.SUB: token.ADD, token.MUL: token.QUO, token.QUO: token.MUL,
	token.ADD_ASSIGN: token.SUB_ASSIGN, token.SUB_ASSIGN: token.ADD_ASSIGN, token.INC: token.DEC, token.DEC: token.INC,
}

var swappedNames = map[string]string{"true": "false", "false": "true", "min": "max", "max": "min"}

// mutantsOf lists every mutant of one file. Some of them will not compile.
func mutantsOf(t *testing.T, file, source string) []mutant {
	files := token.NewFileSet()
	tree, err := parser.ParseFile(files, file, source, parser.SkipObjectResolution)
	stopOn(t, err)
	offset := files.File(tree.Pos()).Offset
	var all []mutant
	seen := map[string]int{}
	mutate := func(function string, signature *ast.FuncType, body *ast.BlockStmt) {
		for node := range ast.Preorder(body) {
			for _, e := range editsOf(node, func(n ast.Node) string { return source[offset(n.Pos()):offset(n.End())] }) {
				m := mutant{
					file: file, source: source, replacement: e.replacement, returnsValue: signature.Results != nil,
					body: span{offset(body.Lbrace) + 1, offset(body.Rbrace)}, edited: span{offset(e.from), offset(e.to)},
				}
				m.name = fmt.Sprintf("%s %s: %s", file, function, m.markedLine())
				if seen[m.name]++; seen[m.name] > 1 {
					m.name += fmt.Sprintf(" (%d)", seen[m.name])
				}
				all = append(all, m)
			}
		}
	}
	ast.Inspect(tree, func(node ast.Node) bool {
		switch f := node.(type) {
		case *ast.FuncDecl:
			mutate(f.Name.Name, f.Type, f.Body)
		case *ast.FuncLit: // in a table of rules
			mutate("func", f.Type, f.Body)
		default:
			return true
		}
		return false
	})
	return all
}

type sourceEdit struct {
	from, to    token.Pos
	replacement string
}

// editsOf lists the ways to spoil one node, leaving its children alone.
func editsOf(node ast.Node, text func(ast.Node) string) (edits []sourceEdit) {
	replace := func(n ast.Node, with string) { edits = append(edits, sourceEdit{n.Pos(), n.End(), with}) }
	swap := func(at token.Pos, operator token.Token) {
		if other, ok := swappedOperators[operator]; ok {
			edits = append(edits, sourceEdit{at, at + token.Pos(len(operator.String())), other.String()})
		}
	}
	var statements []ast.Stmt
	switch n := node.(type) {
	case *ast.BinaryExpr:
		swap(n.OpPos, n.Op)
	case *ast.AssignStmt:
		swap(n.TokPos, n.Tok)
	case *ast.IncDecStmt:
		swap(n.TokPos, n.Tok)
	case *ast.UnaryExpr:
		if n.Op == token.NOT {
			replace(n, text(n.X))
		}
	case *ast.Ident:
		if other, ok := swappedNames[n.Name]; ok {
			replace(n, other)
		}
	case *ast.IfStmt:
		if !hasOwnNegation(n.Cond) {
			replace(n.Cond, "!("+text(n.Cond)+")")
		}
	case *ast.BlockStmt:
		statements = n.List
	case *ast.CaseClause:
		statements = n.Body
	}
	for _, s := range statements {
		if canBeDropped(s) {
			replace(s, "")
		}
	}
	return edits
}

// hasOwnNegation says that another edit negates this condition already.
func hasOwnNegation(condition ast.Expr) bool {
	switch c := condition.(type) {
	case *ast.UnaryExpr:
		return c.Op == token.NOT
	case *ast.BinaryExpr:
		return c.Op == token.EQL || c.Op == token.NEQ
	}
	return false
}

func canBeDropped(statement ast.Stmt) bool {
	switch s := statement.(type) {
	case *ast.AssignStmt:
		return s.Tok != token.DEFINE
	case *ast.ExprStmt, *ast.IncDecStmt, *ast.BranchStmt, *ast.DeferStmt:
		return true
	}
	return false
}

// markedLine shows the edit in its line, as in "if a «< → <=» b {".
func (m mutant) markedLine() string {
	before := m.source[strings.LastIndexByte(m.source[:m.edited.from], '\n')+1 : m.edited.from]
	after, _, _ := strings.Cut(m.source[m.edited.to:], "\n")
	after, _, _ = strings.Cut(after, " //")
	line := fmt.Sprintf("%s«%s → %s»%s", before, m.source[m.edited.from:m.edited.to], m.replacement, after)
	return strings.Join(strings.Fields(line), " ")
}

// editedBody returns the statements of the function, with the edit made.
func (m mutant) editedBody() string {
	return m.source[m.body.from:m.edited.from] + m.replacement + m.source[m.edited.to:m.body.to]
}

func TestEachOperatorMakesItsMutant(t *testing.T) {
	const source = `package p

func f(a, b int) bool {
	c := min(a, b)
	if a < b && !g() {
		c++ // once
		c++
	}
	return c == a-1
}

var rules = []func() bool{func() bool { return true }}
`
	want := []string{
		"p.go f: c := «min → max»(a, b)",
		"p.go f: if «a < b && !g() → !(a < b && !g())» {",
		"p.go f: if a < b «&& → ||» !g() {",
		"p.go f: if a «< → <=» b && !g() {",
		"p.go f: if a < b && «!g() → g()» {",
		"p.go f: «c++ → »",
		"p.go f: «c++ → » (2)",
		"p.go f: c«++ → --»",
		"p.go f: c«++ → --» (2)",
		"p.go f: return c «== → !=» a-1",
		"p.go f: return c == a«- → +»1",
		"p.go func: var rules = []func() bool{func() bool { return «true → false» }}",
	}
	var got []string
	for _, m := range mutantsOf(t, "p.go", source) {
		got = append(got, m.name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}
