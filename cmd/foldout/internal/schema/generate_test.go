package schema

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"

	"github.com/foldout-dev/foldout/events"
)

const root = "../../../.."

// generate returns the schema for today's types.
func generate(t *testing.T) []byte {
	kinds, constants := readEvents(t)
	reflector := &jsonschema.Reflector{Anonymous: true, Mapper: func(typ reflect.Type) *jsonschema.Schema { return byWireForm(typ, constants) }}
	t.Chdir(root)
	must(t, reflector.AddGoComments("github.com/foldout-dev/foldout", "events", jsonschema.WithFullComment()))
	for key, comment := range reflector.CommentMap {
		reflector.CommentMap[key] = strings.Join(strings.Fields(comment), " ")
	}

	defs, document := jsonschema.Definitions{}, &jsonschema.Schema{Type: "object", Required: []string{"kind"}}
	var allKinds []any
	add := func(name string, value any, kinds ...any) {
		reflected := reflector.Reflect(value).Definitions
		own := reflect.TypeOf(value).Elem().Name()
		for typeName, def := range reflected {
			if loosenRequired(def); typeName == own {
				typeName = name
			}
			defs[typeName] = def
		}
		defs[name].Properties.Set("kind", oneOf(kinds...))
		defs[name].Required = slices.Compact(slices.Sorted(slices.Values(append(defs[name].Required, "kind"))))
		// Choosing by kind, and not by trying each, lets an editor say what is wrong.
		document.AllOf = append(document.AllOf, &jsonschema.Schema{If: ofKind(kinds...), Then: ref(name)})
		allKinds = append(allKinds, kinds...)
	}
	for _, kind := range kinds {
		event, err := events.New(kind)
		must(t, err)
		add(kind, event, kind)
	}
	var commandKinds []any
	for _, kind := range events.DecisionKinds() {
		if kind.IsCommand() {
			commandKinds = append(commandKinds, kind)
		}
	}
	add("Command", &events.Command{}, commandKinds...)
	document.Properties, defs["Document"] = ofKind(allKinds...).Properties, document
	amend(defs)

	text, err := json.MarshalIndent(&jsonschema.Schema{
		Version: jsonschema.Version, Title: "foldout", Description: "A spec, an event or a command of foldout, or a list of them.", Definitions: defs,
		If: &jsonschema.Schema{Type: "array"}, Then: &jsonschema.Schema{Items: ref("Document")}, Else: ref("Document"),
	}, "", "  ")
	must(t, err)
	return append(text, '\n')
}

// readEvents returns the kinds of event, and the constants of each named type, from the source.
func readEvents(t *testing.T) (kinds []string, constants map[string][]any) {
	paths, err := filepath.Glob(filepath.Join(root, "events", "*.go"))
	must(t, err)
	constants = map[string][]any{}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		source, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		must(t, err)
		for node := range ast.Preorder(source) {
			switch n := node.(type) {
			case *ast.TypeSpec:
				if s, ok := n.Type.(*ast.StructType); ok && slices.ContainsFunc(s.Fields.List, isMeta) {
					kinds = append(kinds, strings.TrimSuffix(n.Name.Name, "Spec"))
				}
			case *ast.ValueSpec:
				if typ, named := n.Type.(*ast.Ident); named && len(n.Values) == 1 {
					if literal, ok := n.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
						value, err := strconv.Unquote(literal.Value)
						must(t, err)
						constants[typ.Name] = append(constants[typ.Name], value)
					}
				}
			}
		}
	}
	slices.Sort(kinds)
	return kinds, constants
}

func isMeta(f *ast.Field) bool {
	typ, ok := f.Type.(*ast.Ident)
	return ok && f.Names == nil && typ.Name == "Meta"
}

// byWireForm describes the types that are not written as Go holds them, and those with a fixed set of values.
func byWireForm(typ reflect.Type, constants map[string][]any) *jsonschema.Schema {
	switch typ {
	case reflect.TypeFor[events.Amount]():
		return amount()
	case reflect.TypeFor[events.Duration]():
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string", Pattern: `^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$`}, {Const: json.Number("0")}}}
	case reflect.TypeFor[events.Time]():
		return &jsonschema.Schema{Type: "string", Pattern: `^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}`}
	case reflect.TypeFor[events.Template]():
		return &jsonschema.Schema{Type: "object"}
	case reflect.TypeFor[events.Code]():
		return &jsonschema.Schema{Type: "string"} // a later release has more
	}
	if values := constants[typ.Name()]; typ.Kind() == reflect.String && values != nil {
		return oneOf(slices.DeleteFunc(slices.Clone(values), func(v any) bool { return v == string(events.Abandoned) || v == string(events.Superseded) })...)
	}
	return nil
}

// amount allows empty text, which is how Go writes a stage that has only a selector.
func amount() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "integer", Minimum: "0"}, {Type: "string", Pattern: `^([0-9]+%?)?$`}}}
}

// loosenRequired drops the fields that Go always writes but that may be left out: an object, a flag, or the lower end of a range.
func loosenRequired(def *jsonschema.Schema) {
	def.Required = slices.DeleteFunc(def.Required, func(name string) bool {
		field := def.Properties.Value(name)
		return field.Ref != "" || field.Type == "boolean" || name == "min"
	})
}

// amend adds what the types cannot say.
func amend(defs jsonschema.Definitions) {
	defs["FailureStop"].Properties.Set("maxFailures", amount())
	defs["Stage"].Required = slices.DeleteFunc(defs["Stage"].Required, func(name string) bool { return name == "machines" })
	defs["Requirement"].Properties.Value("operator").Enum = []any{"In", "NotIn", "Exists", "DoesNotExist"}
	window := defs["Window"].Properties
	window.Value("days").Items = oneOf("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
	window.Value("start").Pattern, window.Value("end").Pattern = `^([01]?[0-9]|2[0-3]):[0-5][0-9]$`, `^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$`
	defs["Deployment"].Properties.Value("replicas").Minimum, defs["Scale"].Properties.Value("replicas").Minimum = "0", "0"
	// A subscriber must pass over the fields of a later release.
	defs["Command"].AdditionalProperties = nil
}

func oneOf(values ...any) *jsonschema.Schema { return &jsonschema.Schema{Type: "string", Enum: values} }

func ref(name string) *jsonschema.Schema { return &jsonschema.Schema{Ref: "#/$defs/" + name} }

func ofKind(kinds ...any) *jsonschema.Schema {
	s := &jsonschema.Schema{Properties: jsonschema.NewProperties(), Required: []string{"kind"}}
	s.Properties.Set("kind", oneOf(kinds...))
	return s
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}
