package importer

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/aws/tree"
	"github.com/ecssim/ecssim/internal/rails"
)

// service is an ECS service: its resources, which a topology links, and the scenario keys made from them.
type service struct {
	name, cluster                                           string             // cluster is empty if unknown
	ecsService, taskDefinition, targetGroup, scalableTarget *aws.Resource      // any may be nil
	scalingResources                                        []*aws.Resource    // policies and scheduled actions
	application                                             *rails.Application // has no files if they were not found
	applicationReason                                       string             // why the link to it is only assumed; empty if it is certain
	isWorker                                                bool
	serviceSettings
}

// topology indexes the resources of one state of the infrastructure, and links them into services.
type topology struct {
	*diagnostics
	filter            serviceFilter
	applications      []*rails.Application
	byKind            map[aws.Kind][]*aws.Resource
	byReference       map[string]*aws.Resource // by ID and by ARN
	byScope           map[string][]*aws.Resource
	services          []*service
	servicesByName    map[string][]*service      // by the pattern of their names in AWS
	serviceByResource map[*aws.Resource]*service // of ECS services and scalable targets
	triggers          map[string][]trigger       // see indexTriggers
	inferredTriggers  map[*aws.Resource]trigger  // by step policy, where a plan omits the link
	hasCLIServices    bool                       // some services come from describe-services
}

// newTopology finds and names the services among resources.
func newTopology(d *diagnostics, filter serviceFilter, resources []*aws.Resource) *topology {
	t := &topology{
		diagnostics:       d,
		filter:            filter,
		byKind:            map[aws.Kind][]*aws.Resource{},
		byReference:       map[string]*aws.Resource{},
		byScope:           map[string][]*aws.Resource{},
		servicesByName:    map[string][]*service{},
		serviceByResource: map[*aws.Resource]*service{},
		inferredTriggers:  map[*aws.Resource]trigger{},
	}
	for _, r := range resources {
		t.byKind[r.Kind] = append(t.byKind[r.Kind], r)
		t.byScope[r.Scope] = append(t.byScope[r.Scope], r)
		t.byReference[r.ID], t.byReference[r.GetARN()] = r, r
	}
	delete(t.byReference, "")
	t.triggers = indexTriggers(t.byKind[aws.Alarm])
	t.findServices()
	t.removeDuplicates()
	t.assignUniqueNames()
	return t
}

// linkServices links each service to its task definition, target group and alarms, and infers its kind.
// Previous holds the services before a plan is applied, or is nil.
func (t *topology) linkServices(services, previous []*service) {
	// A policy may read another service's metric, so the first pass must finish for all.
	for _, s := range services {
		s.taskDefinition, s.targetGroup = t.findTaskDefinition(s), t.findTargetGroup(s)
		t.inheritContainers(s, previous)
	}
	for _, s := range services {
		t.inferTriggers(s)
		t.linkApplication(s)
		s.isWorker = t.inferIsWorker(s)
	}
}

// findServices lists the services, each with its scalable target, policies and scheduled actions.
func (t *topology) findServices() {
	for _, r := range t.byKind[aws.Service] {
		switch {
		case r.Get("SchedulingStrategy").String() == "DAEMON":
			t.addNote("Left out: %s runs one task on each instance, and does not scale.", r.Describe())
		case r.Get("Status").String() != "INACTIVE":
			t.serviceByResource[r] = t.addService(&service{ecsService: r, name: r.GetName(), cluster: r.GetCluster()}, r.GetNameValue().GetPattern())
			t.hasCLIServices = t.hasCLIServices || r.Format == aws.CLI
		}
	}
	for _, r := range t.byKind[aws.ScalableTarget] {
		if s := t.findScaledService(r); s != nil {
			s.scalableTarget = cmp.Or(s.scalableTarget, r)
			t.serviceByResource[r] = s
		}
	}
	for _, r := range slices.Concat(t.byKind[aws.ScalingPolicy], t.byKind[aws.ScheduledAction]) {
		if s := t.findScaledService(r); s != nil {
			s.scalingResources = append(s.scalingResources, r)
		}
	}
	if t.services == nil { // each task definition stands for a service
		for _, r := range t.byKind[aws.TaskDefinition] {
			if same := t.servicesByName[r.GetName()]; same != nil {
				t.addNote("Check: %s and %s have the same family, and each became a service. If they are two environments, import one of the files.",
					t.formatPath(same[0].taskDefinition.File), t.formatPath(r.File))
			}
			t.addService(&service{name: r.GetName(), taskDefinition: r}, r.GetName())
		}
	}
}

func (t *topology) addService(s *service, name string) *service {
	t.services = append(t.services, s)
	t.servicesByName[name] = append(t.servicesByName[name], s)
	return s
}

// removeDuplicates removes a template's service if the CLI's or Terraform's output describes it too.
func (t *topology) removeDuplicates() {
	deployed := map[string]*aws.Resource{}
	t.services = slices.DeleteFunc(t.services, func(s *service) bool {
		name := getProperty(s.ecsService, "ServiceName").String()
		switch other := deployed[name]; {
		case name == "":
		case s.ecsService.Format != aws.CloudFormation:
			deployed[name] = s.ecsService
		case other != nil && isSameCluster(other.GetCluster(), s.ecsService.GetCluster()):
			t.addNote("Left out: %s with its scaling, because %s describes it too.", s.ecsService.Describe(), filepath.Base(other.File))
			return true
		}
		return false
	})
}

// isSameCluster treats an unknown name, "", as equal to any other.
func isSameCluster(a, b string) bool { return a == b || a == "" || b == "" }

// assignUniqueNames prefixes a duplicate service name with its cluster, or else its stack.
func (t *topology) assignUniqueNames() {
	nameCounts, useCounts, isTaken := map[string]int{}, map[string]int{}, map[string]bool{}
	for _, s := range t.services {
		nameCounts[s.name]++
		nameCounts[s.cluster+"/"+s.name]++
	}
	for _, s := range t.services {
		switch {
		case nameCounts[s.name] == 1:
		case s.cluster != "" && nameCounts[s.cluster+"/"+s.name] == 1:
			s.name = s.cluster + "-" + s.name
		case s.ecsService != nil && s.ecsService.Stack != "":
			s.name = s.ecsService.Stack + "-" + s.name
		}
		if useCounts[s.name]++; useCounts[s.name] > 1 { // makeUniqueName would try every lower suffix again
			s.name += "-" + strconv.Itoa(useCounts[s.name])
		}
		s.name = makeUniqueName(s.name, func(name string) bool { return isTaken[name] })
		isTaken[s.name] = true
		if s.ecsService != nil && t.filter.isSelected(s.name) {
			t.checkResolved(getProperty(s.ecsService, "ServiceName")) // adds a note if the value is unknown
		}
	}
}

// findScaledService returns the service of a scalable target, policy or scheduled action.
// It returns nil for another namespace, such as DynamoDB's.
func (t *topology) findScaledService(r *aws.Resource) *service {
	id := cmp.Or(r.Get("ScalingTargetId"), r.Get("ResourceId"))
	if namespace := strings.TrimSpace(r.Get("ServiceNamespace").String()); namespace != "" && !strings.EqualFold(namespace, "ecs") {
		if strings.HasPrefix(id.GetPattern(), "service/") {
			t.addNote("Left out: %s, because its ServiceNamespace is not ecs.", r.Describe())
		}
		return nil
	}
	if target := t.findReferenced(id, aws.ScalableTarget); target != nil && r.Kind != aws.ScalableTarget {
		return t.serviceByResource[target]
	}
	if s := t.serviceByResource[t.findReferenced(id, aws.Service)]; s != nil {
		return s
	}
	return t.findScaledServiceByName(r, id)
}

// findScaledServiceByName returns the service in the resource ID of r.
// It adds the service if the files have only its scaling resources.
func (t *topology) findScaledServiceByName(r *aws.Resource, id *tree.Node) *service {
	// The ID is service/CLUSTER/NAME; as a ScalingTargetId, |ecs:service:DesiredCount|ecs follows.
	path, _, _ := strings.Cut(id.GetPattern(), "|")
	cluster, name := "", path[strings.LastIndexByte(path, '/')+1:]
	if parts := strings.Split(path, "/"); len(parts) == 3 && !strings.Contains(parts[1], "${") {
		cluster = parts[1]
	}
	if s := t.findServiceByName(name, cluster, r); s != nil {
		return s
	}
	if name == "" || strings.Contains(name, "${") {
		if s := t.serviceByResource[t.inferLink(r, aws.Service)]; s != nil {
			return s
		}
		name = cmp.Or(r.Stack, getFileStem(r))
		if s := t.findServiceByName(name, cluster, r); s != nil && s.ecsService == nil {
			return s
		}
		t.checkResolved(property{id, r, "ResourceId"}) // adds a note if the value is unknown
		if len(t.byKind[aws.Service]) > 0 {
			t.addNote("Left out: %s, because the files do not show which service it scales.", r.Describe())
			return nil
		}
	} else if t.hasCLIServices && r.Format == aws.CLI && (!slices.Contains(t.filter, name) || t.servicesByName[name] != nil) {
		// The describe commands of Application Auto Scaling list every service of the account.
		t.addGroupedNote(path, "Left out: the scaling of %s, which is not among the services described.")
		return nil
	}
	return t.addService(&service{name: name, cluster: cluster}, name)
}

// findServiceByName returns the service with the name and cluster, and prefers one in the scope of r.
func (t *topology) findServiceByName(name, cluster string, r *aws.Resource) (found *service) {
	for _, s := range t.servicesByName[name] {
		if name != "" && isSameCluster(s.cluster, cluster) && (found == nil || s.ecsService != nil && s.ecsService.Scope == r.Scope) {
			found = s
		}
	}
	return found
}

// findReferenced returns the resource of a kind that value refers to by logical ID, address or ARN.
func (t *topology) findReferenced(value *tree.Node, kind aws.Kind) *aws.Resource {
	for _, ref := range listLinks(value) {
		if r := t.byReference[ref]; r != nil && r.Kind == kind {
			return r
		}
	}
	return nil
}

// listLinks returns the IDs of the resources that an unknown value refers to, or a known one's text, which may be an ARN.
func listLinks(value *tree.Node) []string {
	if text := value.String(); text != "" {
		return []string{text}
	}
	return value.ListReferences()
}

func isReferenceTo(value *tree.Node, r *aws.Resource) bool {
	return slices.Contains(listLinks(value), r.ID) || slices.Contains(listLinks(value), r.GetARN())
}

// inferLink returns the only resource of a kind in the scope of r, or the one with r's instance key.
// It replaces a link that the files omit, as a plan does for a local value.
func (t *topology) inferLink(r *aws.Resource, kind aws.Kind) *aws.Resource {
	var all, sameKeyResources []*aws.Resource
	for _, other := range t.byScope[r.Scope] {
		if other.Kind != kind {
			continue
		}
		all = append(all, other)
		if r.Instance != "" && other.Instance == r.Instance {
			sameKeyResources = append(sameKeyResources, other)
		}
	}
	switch {
	case len(all) == 1:
		t.addNote("Assumed: %s is linked to the only %s declared with it, %q.", r.Describe(), kind, all[0].GetName())
		return all[0]
	case len(sameKeyResources) == 1:
		t.addNote("Assumed: %s is linked to the %s that has the same key, %q.", r.Describe(), kind, r.Instance)
		return sameKeyResources[0]
	}
	return nil
}

// getFileStem returns the name of the resource's file, without its extension.
func getFileStem(r *aws.Resource) string {
	return strings.TrimSuffix(filepath.Base(r.File), filepath.Ext(r.File))
}
