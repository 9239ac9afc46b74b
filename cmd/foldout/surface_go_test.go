package main

import (
	"go/constant"
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// unprinted packages have JSON fields only for what they read or store. Frozen samples guard the latter.
var unprinted = []string{"engine/state", "adapters/kube", "adapters/files", "adapters/incident", "adapters/internal"}

// A goLister writes the "go" and "json" lines of a surface.
type goLister struct {
	surface
	names *typeNames
}

// goSurface returns the sorted "go" and "json" lines of the module in dir. They
// come from types, so they stay the same when code moves and leaves an alias or
// a forwarder behind.
func goSurface(t *testing.T, dir string, promised []string) surface {
	t.Helper()
	// With their syntax, packages are checked from source and keep their unexported types.
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedSyntax}, "./...")
	orFatal(t, err)
	var objects []types.Object
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			t.Fatal(p.Errors)
		}
		if scope := p.Types.Scope(); !within(pathOf(p.Types), "cmd/examples") {
			for _, name := range scope.Names() {
				objects = append(objects, scope.Lookup(name))
			}
		}
	}
	l := &goLister{names: nameTypes(objects, promised)}
	for _, o := range objects {
		if importable(o) {
			l.addObject(o)
		}
	}
	// A caller can use the fields and methods of a type that it is handed, even if
	// it cannot name the type. Listing those may mention further types.
	for i := 0; i < len(l.names.mentioned); i++ {
		if name := l.names.mentioned[i]; !importable(name) {
			l.addType(name)
		}
	}
	for _, name := range l.names.chosen {
		l.addJSON(name)
	}
	slices.Sort(l.surface)
	return slices.Compact(l.surface)
}

func pathOf(p *types.Package) string { return strings.TrimPrefix(p.Path(), module) }

func importable(o types.Object) bool {
	return o.Exported() && o.Pkg().Name() != "main" && !strings.Contains(o.Pkg().Path()+"/", "/internal/")
}

func (l *goLister) addObject(o types.Object) {
	home, pkg := o.Pkg(), pathOf(o.Pkg())
	switch o := o.(type) {
	case *types.Func:
		l.add("go %s func %s%s", pkg, o.Name(), l.names.signature(home, o.Signature()))
		l.addTypeParams(o, o.Signature().TypeParams())
	case *types.Var:
		l.add("go %s var %s", pkg, o.Name())
		l.add("go %s var %s has type %s", pkg, o.Name(), l.names.spell(home, o.Type()))
	case *types.Const:
		// Text constants are codes and kinds, which appear in JSON and subjects. Numbers may change.
		value := ""
		if o.Val().Kind() == constant.String {
			value = " = " + o.Val().ExactString()
		}
		l.add("go %s const %s%s", pkg, o.Name(), value)
		l.add("go %s const %s has type %s", pkg, o.Name(), l.names.spell(home, o.Type()))
	case *types.TypeName:
		if named, ok := types.Unalias(o.Type()).(*types.Named); ok && l.names.chosen[named] == o {
			l.addType(o)
		} else {
			l.add("go %s type %s = %s", pkg, o.Name(), l.names.spell(home, o.Type()))
		}
	}
}

func (l *goLister) addTypeParams(o types.Object, params *types.TypeParamList) {
	for param := range params.TypeParams() {
		l.add("go %s %s has type parameter %d of %d: %s", pathOf(o.Pkg()), o.Name(), param.Index()+1, params.Len(), l.names.spell(o.Pkg(), param.Constraint()))
	}
}

func (l *goLister) addType(name *types.TypeName) {
	home, pkg, named := name.Pkg(), pathOf(name.Pkg()), types.Unalias(name.Type()).(*types.Named)
	l.addTypeParams(name, named.TypeParams())
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		l.add("go %s type %s struct", pkg, name.Name())
		if types.Comparable(named) {
			l.add("go %s type %s is comparable", pkg, name.Name())
		}
		l.addFields(name, underlying)
	case *types.Interface:
		// A new method breaks those who implement an interface, so all its methods are
		// one promise. But nobody else can implement one that has an unexported method.
		if slices.ContainsFunc(slices.Collect(underlying.Methods()), func(m *types.Func) bool { return !m.Exported() }) {
			l.add("go %s type %s interface", pkg, name.Name())
		} else {
			l.add("go %s type %s %s", pkg, name.Name(), l.names.spell(home, underlying))
		}
	default:
		l.add("go %s type %s %s", pkg, name.Name(), l.names.spell(home, underlying))
	}
	l.addMethods(name, named)
}

func (l *goLister) addFields(name *types.TypeName, structure *types.Struct) {
	home, pkg := name.Pkg(), pathOf(name.Pkg())
	for field := range structure.Fields() {
		switch {
		case field.Exported() && field.Embedded():
			spelt := l.names.spell(home, field.Type())
			// Embedding a type through another name changes the name of the field.
			if spelt[strings.LastIndexAny(spelt, ".*")+1:] != field.Name() {
				spelt += " as " + field.Name()
			}
			l.add("go %s %s embeds %s", pkg, name.Name(), spelt)
		case field.Exported():
			l.add("go %s %s.%s %s", pkg, name.Name(), field.Name(), l.names.spell(home, field.Type()))
		case field.Embedded():
			if inner, ok := withoutPointer(field.Type()).Underlying().(*types.Struct); ok {
				l.addFields(name, inner)
			}
		}
	}
}

func withoutPointer(t types.Type) types.Type {
	if pointer, ok := t.(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}

// addMethods includes those that come from embedded fields.
func (l *goLister) addMethods(name *types.TypeName, named *types.Named) {
	ofValue := types.NewMethodSet(named)
	for prefix, methods := range map[string]*types.MethodSet{"": ofValue, "*": types.NewMethodSet(types.NewPointer(named))} {
		for selection := range methods.Methods() {
			m := selection.Obj().(*types.Func)
			if m.Exported() && (prefix == "" || ofValue.Lookup(m.Pkg(), m.Name()) == nil) {
				l.add("go %s func (%s%s)%s%s", pathOf(name.Pkg()), prefix, name.Name(), m.Name(), l.names.signature(name.Pkg(), m.Signature()))
			}
		}
	}
}

func (l *goLister) addJSON(name *types.TypeName) {
	structure, ok := name.Type().Underlying().(*types.Struct)
	if !ok || within(pathOf(name.Pkg()), unprinted...) {
		return
	}
	for i := range structure.NumFields() {
		if tag := structure.Tag(i); strings.Contains(tag, "json:") {
			l.add("json %s.%s %s %s", pathOf(name.Pkg()), name.Name(), tag, l.names.spell(name.Pkg(), structure.Field(i).Type()))
		}
	}
}
