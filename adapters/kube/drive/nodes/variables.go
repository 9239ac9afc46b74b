package nodes

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/foldout-dev/foldout/events"
)

// variables describe the work to a Job or a program.
func (v *visit) variables() []corev1.EnvVar {
	bootID := ""
	if v.mark != nil {
		bootID = v.mark.BootID
	}
	return []corev1.EnvVar{
		{Name: "FOLDOUT_ID", Value: v.cmd.ID}, {Name: "FOLDOUT_NODE", Value: v.node}, {Name: "FOLDOUT_ADDRESS", Value: v.address},
		{Name: "FOLDOUT_POOL", Value: v.cmd.Pool}, {Name: "FOLDOUT_TARGET", Value: v.cmd.Target}, {Name: "FOLDOUT_BOOT_ID", Value: bootID},
	}
}

// addressOf returns the node's first InternalIP, if that is an address: it may become an argument of ssh.
func addressOf(n *corev1.Node) string {
	for _, a := range n.Status.Addresses {
		if ip, err := netip.ParseAddr(a.Address); err == nil && a.Type == corev1.NodeInternalIP {
			return ip.WithZone("").String()
		}
	}
	return ""
}

var (
	reference = regexp.MustCompile(`\$\((FOLDOUT_\w*)\)`)
	// A plainWord means nothing to a shell, and is no option.
	plainWord = regexp.MustCompile(`^[\w:/][\w.:/@+=,~-]*$`)
)

// references returns the variables of foldout's that the arguments name as $(NAME).
func (r *runnable) references() (names []string) {
	words := slices.Clone(r.Program)
	if r.Job != nil {
		pod := r.Job.Spec.Template.Spec
		for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
			words = slices.Concat(words, c.Command, c.Args)
		}
	}
	for _, match := range reference.FindAllStringSubmatch(strings.Join(words, " "), -1) {
		names = append(names, match[1])
	}
	return names
}

// checkReferences refuses a misspelt variable, which a shell would run, and replace with nothing.
func (r *runnable) checkReferences(field string) error {
	known := (&visit{cmd: new(events.Command)}).variables()
	for _, name := range r.references() {
		if !slices.ContainsFunc(known, func(v corev1.EnvVar) bool { return v.Name == name }) {
			return fmt.Errorf("%s has $(%s), and foldout sets no such variable", field, name)
		}
	}
	return nil
}

// objectToArguments keeps all but plain words out of a command line. Ssh hands its arguments to a shell,
// the target of a rollback is what a node once said of itself, and a tool that is given no address has a default.
func (v *visit) objectToArguments(n *corev1.Node) error {
	trial := visit{node: v.node, cmd: v.cmd, address: addressOf(n), mark: &mark{BootID: n.Status.NodeInfo.BootID}}
	if v.mark != nil {
		trial.address, trial.mark = v.address, v.mark
	}
	used := slices.Concat(v.pool.Action.references(), v.pool.Verify.references())
	for _, variable := range trial.variables() {
		switch {
		case !slices.Contains(used, variable.Name):
		case variable.Value == "":
			return refusef("$(%s) would be empty in an argument", variable.Name)
		case !plainWord.MatchString(variable.Value):
			return refusef("$(%s) would put %q in an argument, and that is not a plain word. Waiting cannot help: read it from the environment", variable.Name, variable.Value)
		}
	}
	return nil
}
