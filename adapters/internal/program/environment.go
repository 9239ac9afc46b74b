package program

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// Environment returns this process's variables, less its secrets, and those that describe cmd.
func Environment(cmd *events.Command) []string {
	const templatePrefix, labelPrefix = "FOLDOUT_TEMPLATE_", "FOLDOUT_LABEL_"
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		// The program's output goes into the history, so it is not given the worker's secrets.
		name, _, _ := strings.Cut(v, "=")
		return name == "NATS_PASSWORD" || name == "NATS_TOKEN" || strings.HasPrefix(name, "FOLDOUT_HTTP_") ||
			strings.HasPrefix(name, templatePrefix) || strings.HasPrefix(name, labelPrefix)
	})
	env = append(env,
		"FOLDOUT_ID="+cmd.ID,
		"FOLDOUT_KIND="+string(cmd.Kind),
		"FOLDOUT_REASON="+string(cmd.Reason),
		"FOLDOUT_MACHINE="+cmd.Machine,
		"FOLDOUT_UID="+cmd.UID,
		"FOLDOUT_NODE="+cmd.Node,
		"FOLDOUT_DEPLOYMENT="+cmd.Deployment,
		"FOLDOUT_SET="+cmd.Set,
		"FOLDOUT_ZONE="+cmd.Zone,
		"FOLDOUT_POOL="+cmd.Pool,
		"FOLDOUT_TARGET="+cmd.Target,
	)
	return slices.Concat(env, variables(templatePrefix, cmd.Template), variables(labelPrefix, cmd.Labels))
}

func variables(prefix string, values map[string]string) (env []string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		// No variable can hold a NUL. Such a value is still on standard input.
		if value := values[key]; !strings.Contains(value, "\x00") {
			env = append(env, prefix+strings.Map(variableRune, key)+"="+value)
		}
	}
	return env
}

func variableRune(r rune) rune {
	switch {
	case 'a' <= r && r <= 'z':
		return r - 'a' + 'A'
	case 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		return r
	}
	return '_'
}
