package files

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/foldout-dev/foldout/adapters/files/internal/jsonscan"
	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
)

// Control planes, MachinePools and OpenShift's machine API are only advised on, so
// a fault in one of them is a warning. It must not stop the workers in the same file.

const maxLeftOutWarnings = 8

type optionalObject interface {
	kube.Object
	OptionalName() string
}

type placedObject struct {
	optionalObject
	path string
	line int
}

// try reports whether read met neither a fault nor an unset variable, and warns if it did.
func (l *loader) try(v *variables, what string, line int, read func() error) bool {
	before := len(v.unset)
	err := read()
	if len(v.unset) > before {
		var names []string
		for _, unset := range v.unset[before:] {
			names = append(names, unset.name)
		}
		err, v.unset = askFor(names), v.unset[:before]
	}
	if err != nil {
		l.leaveOut(l.path, line, what, err)
	}
	return err == nil
}

func (l *loader) readOptionalDumped(v jsonscan.Value, t objectType) error {
	o, err := kube.New(t.apiVersion, t.kind).(optionalObject), errObjectTooLarge
	if len(v.Text) <= maxObjectBytes {
		if err := l.chargeDumped(v); err != nil {
			return err
		}
		err = unmarshal(v, o)
	}
	if err != nil {
		l.leaveOut(l.path, v.Line, "this "+t.String(), err)
	} else {
		l.keepOptional(o, v.Line)
	}
	return nil
}

// readOptionalPiece takes a YAML document, which is not parsed if tooLarge says why not.
func (l *loader) readOptionalPiece(p piece, t objectType, tooLarge error) error {
	needed, err := l.unset, tooLarge
	if l.unset = (unsetVariables{}); err == nil {
		err = l.readPiece(p, objectType{})
	}
	if len(l.unset.names) > 0 {
		err = askFor(l.unset.names)
	}
	if l.unset = needed; errors.Is(err, errTooMuchYAML) || errors.Is(err, errTooManyObjects) {
		return err
	} else if err != nil {
		l.leaveOut(l.path, p.line, "this "+t.String(), err)
	}
	return nil
}

func (l *loader) keepOptional(o optionalObject, line int) {
	l.optional = append(l.optional, placedObject{o, l.path, line})
}

// addOptional comes after all else, so that in a clash of names it is the optional object that yields.
func (l *loader) addOptional() {
	for _, o := range l.optional {
		var err error
		for _, kind := range []reflect.Type{reflect.TypeFor[*events.Deployment](), reflect.TypeFor[*events.Pool](), reflect.TypeFor[*events.HealthCheck]()} {
			if own, taken := l.specs[specKey{kind, o.OptionalName()}]; taken {
				err = fmt.Errorf("the spec at %s has its name", own.place)
			}
		}
		if err == nil {
			err = l.dump.Add(o.optionalObject)
		}
		if err != nil {
			l.leaveOut(o.path, o.line, "this object", err)
		}
	}
}

func (l *loader) leaveOut(path string, line int, what string, cause error) {
	l.leftOut = append(l.leftOut, leftOutWarning(path, line, what, cause))
}

func (l *loader) leftOutWarnings() []string {
	if more := len(l.leftOut) - maxLeftOutWarnings; more > 0 {
		return append(l.leftOut[:maxLeftOutWarnings], fmt.Sprintf("skipped %d more that could not be read", more))
	}
	return l.leftOut
}

func leftOutWarning(path string, line int, what string, cause error) string {
	return fmt.Sprintf("%v, so %s was skipped", inFile(path, atLine(line, cause)), what)
}
