package sim_test

import "github.com/foldout-dev/foldout/events"

// countFailure counts a host's death against the set that its spec is trying out.
// It reports whether the death is one that the engine must count too.
func (s *spec) countFailure(h *host, set string) bool {
	key := [2]string{h.name, set}
	if set != s.current || s.finished || !s.isNew(set) || s.blamed[key] {
		return false
	}
	s.blamed[key] = true
	// A host that is being deleted anyway, or that another controller runs, proves nothing.
	if h.leaving() || h.excluded || s.control.Shadow {
		return false
	}
	s.failures++
	return true
}

// triedSet is the set that the host is being updated to, or else the one it reports.
func (s *spec) triedSet(h *host) string {
	if c := h.open; c != nil && c.Kind == events.UpdateMachine && c.spec == s {
		if !c.granted {
			return "" // no worker has touched it
		}
		return c.aim()
	}
	return s.reportedSet(h)
}

func (o *outside) countVerdict(h *host) {
	for _, s := range o.specs {
		if h.open == nil {
			s.countFailure(h, s.reportedSet(h))
		}
	}
}

// countVanishing is for a host that is reported gone, without its node, or under a new uid.
func (o *outside) countVanishing(h *host) {
	if !h.exists() || h.doing(events.RepairMachine) || h.borrowed {
		return
	}
	for _, s := range o.specs {
		if stage, sent := s.joinedIn[h.name]; sent && stage == s.stage && s.countFailure(h, s.triedSet(h)) {
			s.vanished++
		}
	}
}

// countFallback is for a host whose reports go from one set or config to another.
func (o *outside) countFallback(h *host, s *spec, from, to string) {
	if c := h.lastUpdate; s == nil || c != nil && c.spec == s && c.aim() == to {
		return
	}
	h.troubled = true
	if _, sent := s.joinedIn[h.name]; sent && h.open == nil && s.countFailure(h, from) {
		s.fellBack[h.name] = true
	}
}
