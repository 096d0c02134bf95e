package importer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/aws/tree"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/rails/ruby"
	"github.com/ecssim/ecssim/sim"
)

// databaseBuilder collects the keys of the scenario's one database.
type databaseBuilder struct {
	*converter
	variables []*tree.Node // the values of the Rails containers' variables and secrets
	adapter   ruby.Value   // of the first service whose database.yml gives one
	entries   []entry
}

// readDatabase sets the database's keys. They are stored with the first of services.
func (c *converter) readDatabase(services []*service) {
	if len(services) == 0 {
		return
	}
	b := &databaseBuilder{converter: c}
	for _, s := range services {
		app := s.findAppContainer()
		for _, variable := range slices.Concat(app.Get("Environment").ListItems(), app.Get("Secrets").ListItems()) {
			b.variables = append(b.variables, cmp.Or(variable.Get("Value"), variable.Get("ValueFrom")))
		}
	}
	if i := slices.IndexFunc(services, func(s *service) bool { return s.adapter.Kind == ruby.String }); i >= 0 {
		b.adapter = services[i].adapter
	}
	if instance, cluster := b.findWriter(); cmp.Or(instance, cluster) != nil {
		b.readInstance(instance, cluster)
		b.readProxy(instance, cluster)
	} else if b.setEngineFromAdapter() {
		c.addNote("Not read: the database's size. Set database.instance_class or database.max_connections to have connections checked against its limit.")
	}
	services[0].sharedEntries = append(services[0].sharedEntries, b.entries...)
}

// setValue sets a key of the database, and reports whether the scenario accepts it with the keys before it.
func (b *databaseBuilder) setValue(key string, value any, origin string) bool {
	entries := append(slices.Clip(b.entries), entry{"database." + key, value, origin})
	if _, err := parseDatabase(entries); err != nil {
		return false
	}
	b.entries = entries
	return true
}

// setEngineFromAdapter reports whether database.yml gives the engine.
func (b *databaseBuilder) setEngineFromAdapter() bool {
	engine := "mysql"
	if b.adapter.Text == "postgresql" {
		engine = "postgres"
	}
	return b.adapter.Kind == ruby.String && b.setValue("engine", engine, "assumed: from the adapter at "+b.adapter.Sources[0])
}

// isUsed reports whether a container's variable refers to r, or holds its endpoint.
func (b *databaseBuilder) isUsed(r *aws.Resource) bool {
	if r == nil {
		return false
	}
	endpoint, _, _ := strings.Cut(cmp.Or(r.Get("Endpoint", "Address"), r.Get("Endpoint")).String(), ":")
	return slices.ContainsFunc(b.variables, func(v *tree.Node) bool {
		return isReferenceTo(v, r) || endpoint != "" && strings.Contains(v.GetPattern(), endpoint)
	})
}

// findNamed returns the resource of a kind that value refers to or names, or nil.
func (b *databaseBuilder) findNamed(value *tree.Node, kind aws.Kind) *aws.Resource {
	if r := b.findReferenced(value, kind); r != nil {
		return r
	}
	if i := slices.IndexFunc(b.byKind[kind], func(r *aws.Resource) bool { return value.String() != "" && r.GetNameValue().String() == value.Text }); i >= 0 {
		return b.byKind[kind][i]
	}
	return nil
}

// findWriter returns the instance that the services write to, and its cluster. Either may be nil.
func (b *databaseBuilder) findWriter() (instance, cluster *aws.Resource) {
	type database struct{ instance, cluster *aws.Resource }
	var all []database
	isListed := map[*aws.Resource]bool{}
	for _, r := range b.byKind[aws.DBInstance] {
		cluster := b.findNamed(r.Get("DBClusterIdentifier"), aws.DBCluster)
		if r.Get("SourceDBInstanceIdentifier") != nil || isListed[cluster] {
			b.addNote("Not modelled: read replicas. Every query is simulated on the writer.")
			continue
		}
		all, isListed[cluster] = append(all, database{r, cluster}), cluster != nil
	}
	for _, r := range b.byKind[aws.DBCluster] {
		if !isListed[r] {
			all = append(all, database{nil, r})
		}
	}
	if len(all) == 0 {
		return nil, nil
	}
	used := slices.DeleteFunc(slices.Clone(all), func(d database) bool { return !b.isUsed(d.instance) && !b.isUsed(d.cluster) })
	switch {
	case len(used) == 1:
		return used[0].instance, used[0].cluster
	case len(all) == 1:
		b.addNote("Assumed: the services use the only database in the files, the %s.", cmp.Or(all[0].cluster, all[0].instance).Describe())
		return all[0].instance, all[0].cluster
	}
	var names []string
	for _, d := range all {
		names = append(names, cmp.Or(d.cluster, d.instance).GetName())
	}
	b.addNote("Left out: the databases %s. A scenario has one, and the containers do not show which; import one service with --service, or set [database].", format.Sample(names))
	return nil, nil
}

func (b *databaseBuilder) readInstance(instance, cluster *aws.Resource) {
	engine := getProperty(instance, "Engine")
	if !engine.IsKnown() && cluster != nil {
		engine = getProperty(cluster, "Engine")
	}
	isEngineKnown := b.checkResolved(engine) && b.setValue("engine", strings.ToLower(engine.Text), b.citeProperty(engine))
	if !engine.IsKnown() && cluster == nil { // an instance that is restored from a snapshot need not state it
		isEngineKnown = b.setEngineFromAdapter()
	}
	limit := b.findParameter(instance, cluster, "max_connections")
	if n, err := strconv.Atoi(limit.String()); b.checkResolved(limit) && (err != nil || !b.setValue("max_connections", n, b.citeProperty(limit))) {
		b.addNote("Not resolved: max_connections at %s is a formula or out of range. Set database.max_connections to what SHOW max_connections gives.", b.formatLocation(limit.resource, limit.Node))
	}
	class := getProperty(instance, "DBInstanceClass")
	if instance == nil {
		class = getProperty(cluster, "DBClusterInstanceClass")
	}
	if !b.checkResolved(class) || !isEngineKnown || !b.setValue("instance_class", class.Text, b.citeProperty(class)) {
		b.addNote("Not modelled: the size of the %s, since its engine or class is serverless, unknown or not given. Set database.vcpus and database.max_connections.",
			cmp.Or(cluster, instance).Describe())
	}
}

// findParameter returns a parameter from the instance's group, else from the cluster's.
func (b *databaseBuilder) findParameter(instance, cluster *aws.Resource, name string) property {
	for _, reference := range []property{getProperty(instance, "DBParameterGroupName"), getProperty(cluster, "DBClusterParameterGroupName")} {
		group := b.findNamed(reference.Node, aws.DBParameterGroup)
		if p := getProperty(group, "Parameters", name); p.Node != nil {
			return p
		} else if group == nil && reference.Node != nil && !strings.HasPrefix(reference.String(), "default") {
			b.addNote("Assumed: the default %s for the %s, since the files do not have its parameter group.", name, reference.resource.Describe())
		}
	}
	return property{}
}

// readProxy sets the pooler if the services connect through RDS Proxy.
func (b *databaseBuilder) readProxy(instance, cluster *aws.Resource) {
	proxies := b.byKind[aws.DBProxy]
	i := slices.IndexFunc(proxies, b.isUsed)
	if len(proxies) == 0 {
		return
	} else if i < 0 && (len(proxies) > 1 || b.isUsed(instance) || b.isUsed(cluster)) {
		b.addNote("Left out: %s, since no container refers to it. If the services connect through it, set database.pooler.type = \"rds_proxy\".", proxies[0].Describe())
		return
	}
	proxy := proxies[max(i, 0)]
	origin := b.citeProperty(property{proxy.Node, proxy, ""})
	if i < 0 {
		origin = "assumed: the services connect through the proxy at " + b.formatLocation(proxy, nil)
	}
	if !b.setValue("pooler.type", "rds_proxy", origin) {
		b.addNote("Left out: %s, since its database's max_connections is not known. Set that, and database.pooler.type = \"rds_proxy\".", proxy.Describe())
		return
	}
	for _, group := range b.byKind[aws.DBProxyTargetGroup] {
		if len(proxies) > 1 && b.findNamed(group.Get("DBProxyName"), aws.DBProxy) != proxy {
			continue
		}
		timeout, percent := getProperty(group, "ConnectionPoolConfig", "ConnectionBorrowTimeout"), getProperty(group, "ConnectionPoolConfig", "MaxConnectionsPercent")
		if seconds, ok := b.readCount(timeout); ok && seconds > 0 {
			b.setValue("pooler.wait_timeout", time.Duration(seconds)*time.Second, b.citeProperty(timeout))
		}
		if n, ok := b.readCount(percent); ok && n < 100 {
			database, _ := parseDatabase(b.entries) // each key was validated when it was set
			b.setValue("pooler.pool_size", max(1, database.MaxConnections*n/100), b.citeProperty(percent)+", as a share of max_connections")
		}
	}
}

// parseDatabase returns the database that entries describe.
func parseDatabase(entries []entry) (sim.Database, error) {
	scenario, err := parseEntries(append(slices.Clip(entries), entry{"service.web.cpu", 1024, ""}))
	if err != nil {
		return sim.Database{}, err
	}
	return scenario.Variants[0].Config.Database, nil
}
