package inventory

import (
	"encoding/json"
	"strings"
)

// An ansibleValue is a scalar as text, or the reason that a value has none.
type ansibleValue struct{ text, leftOut string }

// UnmarshalJSON keeps the spelling of numbers, and unwraps what Ansible has wrapped.
func (v *ansibleValue) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case 'n': // A null is as good as no value.
	case '[':
		v.leftOut = reasonNotScalar
	case '{':
		return v.unwrap(data)
	case '"':
		if err := json.Unmarshal(data, &v.text); err != nil {
			return err
		}
		// Ansible renders these only when it runs a task, so a script would get the braces.
		if strings.Contains(v.text, "{{") || strings.Contains(v.text, "{%") {
			v.leftOut = reasonUnrendered
		}
	default:
		v.text = string(data)
	}
	return nil
}

func (v *ansibleValue) unwrap(data []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	isText := func(field string) bool { return len(fields[field]) > 0 && fields[field][0] == '"' }
	switch {
	case fields["__ansible_vault"] != nil:
		v.leftOut = reasonSecretValue
	case isText("__ansible_unsafe"):
		// "Unsafe" marks text that is never rendered, so it means what it says.
		return json.Unmarshal(fields["__ansible_unsafe"], &v.text)
	case len(fields) == 2 && fields["label"] != nil && isText("value"):
		// NetBox's inventory plugin gives a choice, such as the status, with its label for display.
		return json.Unmarshal(fields["value"], &v.text)
	default:
		v.leftOut = reasonNotScalar
	}
	return nil
}
