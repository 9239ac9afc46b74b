package main

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// typeNames spells types for the surface. A type that has moved has two names,
// its own and an alias, and is spelt by the same one wherever it appears. The
// printer of go/types cannot do that: it keeps whichever the source used.
type typeNames struct {
	chosen map[*types.Named]*types.TypeName
	// mentioned holds the chosen names that have been spelt, each once.
	mentioned []*types.TypeName
}

// nameTypes chooses a name for each of the module's types: the one that was
// promised, or else one that others can import, or else its own.
func nameTypes(objects []types.Object, promised []string) *typeNames {
	known := map[string]bool{}
	for _, line := range promised {
		switch words := strings.Fields(line); {
		case words[0] == "json":
			known[words[1]] = true
		case words[0] == "go" && words[2] == "type" && words[4] != "=":
			known[words[1]+"."+words[3]] = true
		}
	}
	rank := func(name *types.TypeName) int {
		return slices.Index([]bool{
			known[pathOf(name.Pkg())+"."+name.Name()], importable(name) && !name.IsAlias(), importable(name), !name.IsAlias(), true,
		}, true)
	}
	n := &typeNames{chosen: map[*types.Named]*types.TypeName{}}
	for _, o := range objects {
		name, isType := o.(*types.TypeName)
		named, isNamed := types.Unalias(o.Type()).(*types.Named)
		if !isType || !isNamed || named.TypeArgs().Len() > 0 || named.Obj().Pkg() == nil || !strings.HasPrefix(named.Obj().Pkg().Path(), module) {
			continue
		}
		if rival := n.chosen[named]; rival == nil || rank(name) < rank(rival) {
			n.chosen[named] = name
		}
	}
	return n
}

// spell writes t as the package home would, less the names of parameters.
func (n *typeNames) spell(home *types.Package, t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return n.spellNamed(home, t)
	case *types.Pointer:
		return "*" + n.spell(home, t.Elem())
	case *types.Slice:
		return "[]" + n.spell(home, t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), n.spell(home, t.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", n.spell(home, t.Key()), n.spell(home, t.Elem()))
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + n.spell(home, t.Elem())
	case *types.Signature:
		return "func" + n.shortSignature(home, t)
	case *types.Struct:
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name()+" "+n.spell(home, field.Type()))
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	case *types.Interface:
		return n.spellInterface(home, t)
	default:
		return t.String()
	}
}

func (n *typeNames) spellNamed(home *types.Package, t *types.Named) string {
	name := n.chosen[t.Origin()]
	if name == nil {
		name = t.Obj()
	} else if !slices.Contains(n.mentioned, name) {
		n.mentioned = append(n.mentioned, name)
	}
	text := name.Name()
	if name.Pkg() != nil && name.Pkg() != home {
		text = name.Pkg().Name() + "." + text
	}
	var args []string
	for arg := range t.TypeArgs().Types() {
		args = append(args, n.spell(home, arg))
	}
	if len(args) > 0 {
		text += "[" + strings.Join(args, ", ") + "]"
	}
	return text
}

func (n *typeNames) spellInterface(home *types.Package, t *types.Interface) string {
	switch {
	case t.Empty():
		return "any"
	case !t.IsMethodSet():
		return t.String()
	}
	var methods []string
	for m := range t.Methods() {
		methods = append(methods, m.Name()+n.shortSignature(home, m.Signature()))
	}
	return "interface{" + strings.Join(methods, "; ") + "}"
}

// signature gives "(int, ...string) (error)".
func (n *typeNames) signature(home *types.Package, s *types.Signature) string {
	return fmt.Sprintf("(%s) (%s)", n.list(home, s.Params(), s.Variadic()), n.list(home, s.Results(), false))
}

// shortSignature is signature with no brackets around fewer than two results.
func (n *typeNames) shortSignature(home *types.Package, s *types.Signature) string {
	if s.Results().Len() > 1 {
		return n.signature(home, s)
	}
	return strings.TrimSpace(fmt.Sprintf("(%s) %s", n.list(home, s.Params(), s.Variadic()), n.list(home, s.Results(), false)))
}

func (n *typeNames) list(home *types.Package, tuple *types.Tuple, variadic bool) string {
	var list []string
	for v := range tuple.Variables() {
		list = append(list, n.spell(home, v.Type()))
	}
	if last := len(list) - 1; variadic {
		list[last] = "..." + strings.TrimPrefix(list[last], "[]")
	}
	return strings.Join(list, ", ")
}
