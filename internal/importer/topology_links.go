package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/aws/tree"
)

// inferWithoutService returns the task definition or target group of a service that has only scaling
// resources: the one with its name, or the only one if there is only one service.
func (t *topology) inferWithoutService(s *service, kind aws.Kind) *aws.Resource {
	all := t.byKind[kind]
	i := slices.IndexFunc(all, func(r *aws.Resource) bool { return r.GetName() == s.name || len(all) == 1 && len(t.services) == 1 })
	if i < 0 {
		return nil
	}
	t.addNote("Assumed: %s is linked to %s, since the files do not describe the ECS service itself.", s.name, all[i].Describe())
	return all[i]
}

func (t *topology) findTaskDefinition(s *service) *aws.Resource {
	if s.taskDefinition != nil {
		return s.taskDefinition
	} else if s.ecsService == nil {
		return t.inferWithoutService(s, aws.TaskDefinition)
	}
	all, value := t.byKind[aws.TaskDefinition], cmp.Or(s.ecsService.Get("TaskDefinition"), s.ecsService.Get("taskSets", "taskDefinition"))
	if r := t.findReferenced(value, aws.TaskDefinition); r != nil {
		return r
	}
	if !value.IsKnown() {
		return t.inferLink(s.ecsService, aws.TaskDefinition)
	}
	family, revision, _ := strings.Cut(value.Text[strings.LastIndexByte(value.Text, '/')+1:], ":")
	var found *aws.Resource
	for _, r := range all {
		if r.GetName() == family && (found == nil || r.Get("Revision").String() == revision) {
			found = r
		}
	}
	if found != nil && revision != "" && found.Get("Revision").String() != revision {
		t.addNote("Assumed: %s runs revision %s of %s, but the files hold another revision, which is read in its place.",
			s.name, revision, family)
	}
	return found
}

func (t *topology) findTargetGroup(s *service) *aws.Resource {
	balancers := getProperty(s.ecsService, "LoadBalancers").ListItems()
	if s.ecsService == nil {
		return t.inferWithoutService(s, aws.TargetGroup)
	} else if len(balancers) == 0 {
		return nil
	}
	if len(balancers) > 1 {
		t.addNote("Not modelled: %s is in %d target groups. The settings are those of the first.", s.name, len(balancers))
		for _, other := range balancers[1:] {
			other.MarkRead() // the note covers its properties
		}
	}
	value := balancers[0].Get("TargetGroupArn")
	if r := t.findReferenced(value, aws.TargetGroup); r != nil || value.IsKnown() {
		return r
	}
	var candidates []*aws.Resource
	for _, r := range t.byKind[aws.TargetGroup] {
		if value != nil && slices.Contains(value.Candidates, r.ID) {
			candidates = append(candidates, r)
		}
	}
	if len(candidates) == 1 {
		t.addNote("Assumed: %s is linked to the only target group passed to its module, %q.", s.ecsService.Describe(), candidates[0].GetName())
		return candidates[0]
	}
	return t.inferLink(s.ecsService, aws.TargetGroup)
}

// inheritContainers copies the previous container definitions to a planned service if the
// new ones are unknown until apply, so that the variant has no spurious change.
func (t *topology) inheritContainers(s *service, previous []*service) {
	i := slices.IndexFunc(previous, func(old *service) bool { return old.name == s.name })
	if i < 0 || getProperty(s.taskDefinition, "ContainerDefinitions").IsKnown() ||
		!getProperty(previous[i].taskDefinition, "ContainerDefinitions").IsKnown() {
		return
	}
	old := previous[i].taskDefinition
	if s.taskDefinition == nil {
		s.taskDefinition = old
	} else {
		containers := old.Get("ContainerDefinitions")
		s.taskDefinition.Put(containers.Key, containers)
	}
	t.addNote("Assumed: the containers of %s stay as they are, since the plan does not know the new ones until it is applied.", s.name)
}

// inferIsWorker reports whether a service appears to run jobs. One with a load balancer never does.
func (t *topology) inferIsWorker(s *service) bool {
	switch line := getCommandLine(s.findAppContainer()); {
	case getProperty(s.ecsService, "LoadBalancers").Node != nil || s.targetGroup != nil || webCommandPattern.MatchString(line):
		return false
	case jobCommandPattern.MatchString(line) || t.hasQueueMetric(s):
		return true
	}
	app := s.findAppContainer()
	if programs := s.application.ListPrograms(t.describeContainer(s)); len(programs) == 1 && programs[0].RunsJobs() {
		return true
	}
	// nginx may pass requests to the Rails container through a socket, so its port counts too.
	hasPort := slices.ContainsFunc(getProperty(s.taskDefinition, "ContainerDefinitions").ListItems(), func(container *tree.Node) bool {
		isFrontEnd := container == app || strings.Contains(container.Get("Name").String()+container.Get("Image").GetPattern(), "nginx")
		return isFrontEnd && container.Get("PortMappings") != nil
	})
	hasOnlyScaling := s.ecsService == nil && (s.scalableTarget != nil || s.scalingResources != nil)
	return !hasOnlyScaling && (workerNamePattern.MatchString(s.name) || app.IsKnown() && !hasPort)
}

// getTargetGroupName returns the target group's name as ALB logs have it, or "" if it is unknown.
func (s *service) getTargetGroupName() string {
	for _, balancer := range getProperty(s.ecsService, "LoadBalancers").ListItems() {
		if parts := strings.Split(balancer.Get("TargetGroupArn").String(), "/"); len(parts) == 3 {
			return parts[1]
		}
	}
	return getProperty(s.targetGroup, "TargetGroupName").String()
}

// findGroupAttributes returns the resource with the attributes of the service's target group.
// The CLI's output does not name the group, so it is matched by file name or directory.
func (t *topology) findGroupAttributes(s *service) *aws.Resource {
	if s.targetGroup != nil && s.targetGroup.Format != aws.CLI || s.getTargetGroupName() == "" {
		return s.targetGroup
	}
	all, ownResource := t.byKind[aws.GroupAttributes], cmp.Or(s.ecsService, s.targetGroup)
	var candidates []*aws.Resource
	for _, r := range all {
		stem := getFileStem(r)
		if strings.HasSuffix(stem, s.getTargetGroupName()) || strings.HasPrefix(stem, s.getTargetGroupName()+".") {
			return r
		}
		if r.Scope == ownResource.Scope || len(all) == 1 {
			candidates = append(candidates, r)
		}
	}
	// The match is ambiguous if another service is a candidate, unless only s is in their directory.
	isCompetingService := func(other *service) bool {
		otherResource := cmp.Or(other.ecsService, other.targetGroup)
		if other == s || other.getTargetGroupName() == "" || otherResource.Format != aws.CLI {
			return false
		}
		return otherResource.Scope == candidates[0].Scope || ownResource.Scope != candidates[0].Scope
	}
	if len(candidates) == 1 && ownResource.Format == aws.CLI && !slices.ContainsFunc(t.services, isCompetingService) {
		return candidates[0]
	}
	if candidates != nil {
		t.addNote("Left out: target group attributes do not name their group. For those of %s, name the file attributes-%s.json.",
			s.name, s.getTargetGroupName())
	}
	return s.targetGroup
}
