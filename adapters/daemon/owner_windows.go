package daemon

// checkOwner has nothing to do where new files take their rights from their folder.
func (folder) checkOwner() error { return nil }
