package files

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/drone/envsubst/v2"
	syntax "github.com/drone/envsubst/v2/parse"
)

const (
	maxExpressionBytes = 512
	maxExpressionNames = 4 // nested replacements multiply
)

// replaceExpressions rewrites each ${…}. An escaped one is passed with both its dollar signs.
func replaceExpressions(text string, replace func(expression string) (string, error)) (string, error) {
	var out strings.Builder
	for {
		start := strings.Index(text, "${")
		if start < 0 {
			return out.String() + text, nil
		}
		end := start + expressionLength(text[start:])
		if end == start {
			out.WriteString(text[:start+1])
			text = text[start+1:]
			continue
		}
		if start > 0 && text[start-1] == '$' {
			start--
		}
		value, err := replace(text[start:end])
		if err != nil {
			return "", err
		}
		out.WriteString(text[:start])
		out.WriteString(value)
		if text = text[end:]; out.Len() > 4*maxObjectBytes { // masking makes up to four bytes of one
			return "", errObjectTooLarge
		}
	}
}

// expressionLength returns zero if the braces do not close on the same line.
func expressionLength(text string) int {
	depth := 0
	for i := 1; i < min(len(text), maxExpressionBytes) && text[i] != '\n'; i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

var spacedName = regexp.MustCompile(`\$\{\s*(\w+)\s*\}`)

// evaluate gives an expression the meaning it has for clusterctl, which uses
// the same library. It also returns the variables it needed and did not find.
func evaluate(expression string, lookup func(string) (string, bool)) (value string, unset []string, err error) {
	invalid := fmt.Errorf("%.64q is not a variable such as ${NAME} or ${NAME:-default}; write $${ to keep it as text", expression)
	defer func() {
		if recover() != nil { // the library does not check the bounds of ${NAME:from:length}
			err = invalid
		}
	}()
	expression = spacedName.ReplaceAllString(expression, "$${$1}")
	parsed, err := syntax.Parse(expression)
	if err != nil || strings.Count(expression, "${") > maxExpressionNames {
		return "", nil, invalid
	}
	if unset = findUnset(parsed.Root, lookup); len(unset) > 0 {
		return "", unset, nil
	}
	value, err = envsubst.Eval(expression, func(name string) string {
		text, _ := lookup(name)
		return text
	})
	return value, nil, err
}

func findUnset(node syntax.Node, lookup func(string) (string, bool)) []string {
	var unset []string
	var children []syntax.Node
	switch n := node.(type) {
	case *syntax.ListNode:
		children = n.Nodes
	case *syntax.FuncNode:
		value, set := lookup(n.Param)
		hasDefault := slices.Contains([]string{"=", ":=", ":-"}, n.Name)
		if !set && !hasDefault {
			unset = append(unset, n.Param)
		}
		if !hasDefault || value == "" {
			children = n.Args
		}
	}
	for _, child := range children {
		unset = append(unset, findUnset(child, lookup)...)
	}
	return unset
}
