package files

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/foldout-dev/foldout/adapters/files/internal/tree"
	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
)

// An objectType has an apiVersion if it is Kubernetes', and none if it is foldout's.
type objectType struct{ apiVersion, kind string }

func (t objectType) isList() bool { return strings.HasSuffix(t.kind, "List") }

// itemType returns the type that a list such as NodeList implies for its items.
func (t objectType) itemType() objectType {
	if kind := strings.TrimSuffix(t.kind, "List"); kind != "" {
		return objectType{t.apiVersion, kind}
	}
	return objectType{}
}

// or fills in an implied type, unless t names another.
func (t objectType) or(implied objectType) objectType {
	if t.kind != "" && t.kind != implied.kind {
		return t
	}
	return objectType{cmp.Or(t.apiVersion, implied.apiVersion), implied.kind}
}

func (t objectType) isForeign() bool {
	return t.apiVersion != "" && t.kind != "" && !t.isList() && kube.New(t.apiVersion, t.kind) == nil
}

// isOptional reports whether the type is one that an input can do without.
func (t objectType) isOptional() bool {
	_, optional := kube.New(t.apiVersion, t.kind).(optionalObject)
	return optional
}

// String adds the API group to a kind that could be taken for one that is read.
func (t objectType) String() string {
	name := t.kind
	if group := kube.Group(t.apiVersion); group != "" && (strings.HasPrefix(name, "Machine") || name == "Deployment" || name == "Cluster" || name == "Node") {
		name += "." + group
	}
	return printable(fmt.Sprintf("%.80s", name))
}

// A document is parsed YAML or JSON, with the variables that were masked in it.
type document struct {
	tree.Decoder
	variables *variables
}

func (l *loader) newDocument(v *variables) *document {
	return &document{tree.Decoder{Charge: l.charge, Expand: v.expand}, v}
}

// readNode takes an object, or a list of them.
func (l *loader) readNode(doc *document, use *yaml.Node, implied objectType, depth int) error {
	if err := l.beginObject(); err != nil {
		return atLine(use.Line, err)
	}
	doc.variables.mode = keepVariables
	n, err := doc.Resolve(use)
	switch {
	case err != nil || tree.IsNull(n):
		return err
	case depth > maxListDepth:
		return atLine(n.Line, errListsTooDeep)
	case n.Kind == yaml.ScalarNode:
		return l.skipKindless(n.Line)
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			if err := l.readNode(doc, item, implied, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	head, err := doc.head(n)
	t := head.or(implied)
	switch {
	case err != nil:
		return err
	case head.items != nil && (head.kind == "" || head.isList()):
		return l.readNode(doc, head.items, cmp.Or(head.itemType(), implied), depth+1)
	case t.isList():
		return nil
	case t.kind == "" && head.isWatchEvent:
		return l.skipRecording()
	case t.kind == "":
		return l.skipKindless(n.Line)
	case t.apiVersion == "":
		return l.readEvent(doc, n, t.kind)
	}
	return l.readKubernetes(doc, n, t)
}

const maxListDepth = 8

var errListsTooDeep = fmt.Errorf("lists are nested more than %d deep", maxListDepth)

// A nodeHead is what decides how a mapping is read.
type nodeHead struct {
	objectType
	items        *yaml.Node
	isWatchEvent bool
}

func (doc *document) head(n *yaml.Node) (nodeHead, error) {
	var h nodeHead
	members, err := doc.Members(n)
	for _, m := range members {
		switch m.Key {
		case "apiVersion":
			err = cmp.Or(err, doc.DecodeField(m, &h.apiVersion))
		case "kind":
			err = cmp.Or(err, doc.DecodeField(m, &h.kind))
		case "items":
			h.items = m.Value
		case "object":
			h.isWatchEvent = true
		}
	}
	return h, err
}

func (l *loader) readKubernetes(doc *document, n *yaml.Node, t objectType) error {
	o := kube.New(t.apiVersion, t.kind)
	if o == nil {
		l.skipped.object(t)
		return nil
	}
	doc.Strict, doc.variables.mode = false, expandManifest
	doc.Try = func(path string, line int, read func() error) bool {
		return l.try(doc.variables, path+" of this "+t.kind, line, read)
	}
	if o, ok := o.(optionalObject); ok {
		if l.try(doc.variables, "this "+t.String(), n.Line, func() error { return doc.Decode(n, o) }) {
			l.keepOptional(o, n.Line)
		}
		return nil
	}
	err := doc.Decode(n, o)
	if unset := doc.variables.takeUnset(); len(unset) > 0 {
		if t.kind == "ClusterClass" { // it only gives defaults, and a Cluster that misses them says so
			return nil
		}
		l.unset.add(l.path, unset)
		return nil
	}
	if err != nil {
		return err
	}
	return atLine(n.Line, l.dump.Add(o))
}

func (l *loader) readEvent(doc *document, n *yaml.Node, kind string) error {
	e, err := events.New(kind)
	if err != nil {
		return atLine(tree.LineOf(n, "kind"), fmt.Errorf("%w (a Kubernetes object needs its apiVersion)", err))
	}
	isSpec := events.ClassOf(e) == events.ClassSpec
	if doc.Strict = true; isSpec {
		doc.variables.mode = expandSpec
	}
	err = doc.Decode(n, e)
	if unset := doc.variables.takeUnset(); len(unset) > 0 {
		l.unset.add(l.path, unset)
		return nil
	}
	if hold, ok := e.(*events.Hold); ok {
		hold.By = cmp.Or(hold.By, l.By)
	}
	if err = cmp.Or(err, checkEvent(e, n)); err != nil {
		return err
	}
	if isSpec {
		return atLine(n.Line, l.addSpec(e, n.Line))
	}
	if events.ClassOf(e) == events.ClassRequest {
		l.requests = append(l.requests, e)
	} else {
		l.own = append(l.own, e)
	}
	return nil
}

func checkEvent(e events.Event, n *yaml.Node) error {
	err := events.Validate(e)
	if v := e.Header().V; v < 0 || v > events.FormatVersion {
		err = &events.FieldError{Field: "v", Problem: fmt.Sprintf("is %d, and this release reads formats up to %d", v, events.FormatVersion)}
	}
	if fault, ok := errors.AsType[*events.FieldError](err); ok {
		return atLine(tree.LineOf(n, fault.Field), fmt.Errorf("%s: %w", events.KindOf(e), err))
	}
	return err
}

type specKey struct {
	kind reflect.Type
	name string
}

func keyOf(e events.Event) specKey { return specKey{reflect.TypeOf(e), e.About()} }

type placedSpec struct {
	spec  events.Event
	place string
}

// addSpec drops an exact repeat, and refuses a second spec that would silently
// undo the first. Specs with different versions are a history, and pass.
func (l *loader) addSpec(e events.Event, line int) error {
	first, twice := l.specs[keyOf(e)]
	switch {
	case twice && reflect.DeepEqual(first.spec, e):
		return nil
	case twice && first.spec.Header().Version == e.Header().Version:
		return fmt.Errorf("%s is given twice, with different content; it is also at %s", strings.TrimSpace(events.KindOf(e)+" "+e.About()), first.place)
	}
	l.specs[keyOf(e)] = placedSpec{e, fmt.Sprintf("%s:%d", displayName(l.path), line)}
	l.own = append(l.own, e)
	return nil
}

// skipKindless tolerates in a folder what is an error in a file given by name.
func (l *loader) skipKindless(line int) error {
	if !l.inFolder {
		return atLine(line, errors.New(`this has no kind: give a spec such as "kind: Deployment", or Kubernetes objects from kubectl get -o yaml`))
	}
	l.skipped.file(l.path)
	return nil
}

func (l *loader) skipRecording() error {
	if !l.inFolder {
		return errors.New("this is a recording of a watch: read it with foldout audit or foldout import")
	}
	l.skipped.file(l.path)
	return nil
}
