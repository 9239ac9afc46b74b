// Package e2e tests `foldout drive` against Cluster API's own controllers. It is a module of its
// own, so that programs which import foldout do not depend on Cluster API. It sees only the built program.
package e2e
