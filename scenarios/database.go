package scenarios

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/scenarios/internal/rds"
	"github.com/ecssim/ecssim/sim"
)

var databaseKeys = defineTable("database", "The database that all services share.",
	defineValue("engine", newParsedEnumKind(rds.ListEngines(), rds.ParseEngine), string(rds.Postgres), "The RDS engine. It selects the formula for `max_connections`, and whether RDS Proxy pins connections."),
	defineValue("instance_class", textKind, nil, "The RDS instance class, such as `db.m6g.large`. It gives `vcpus` and `max_connections`, unless they are given."),
	defineValue("max_connections", integerKind(1, 1e6), derived("AWS's default for `instance_class`, else no limit"), "The connection limit. A request that needs a connection beyond it fails."),
	defineValue("other_connections", integerKind(0, 1e6), 0, "Connections held by clients outside the scenario."),
	defineValue("vcpus", numberKind(0.01, 4096), derived("those of `instance_class`, else its CPU is not modelled"), "The database's vCPUs. Queries slow down when they saturate.").markMajor(),
	defineValue("cpu_share", shareKind, 0.5, "The share of a query's time that is database CPU.").markMajor(),
	defineTable("pooler", "PgBouncer or RDS Proxy in front of the database. All tasks wait in one queue for its connections.",
		defineValue("type", enumKind(string(sim.PgBouncer), string(sim.RDSProxy)), string(sim.PgBouncer), "The kind of pooler.").markMajor(),
		defineValue("pool_size", integerKind(1, 1e6), derived("for RDS Proxy, `max_connections` less `other_connections`; otherwise required"), "The connections that it opens to the database."),
		defineValue("pinned", booleanKind, derived("true for RDS Proxy on PostgreSQL"),
			"Whether each connection of a task keeps a database connection until the task exits, as in PgBouncer's session mode. Otherwise a query borrows one, as in transaction mode.").markMajor(),
		defineValue("wait_timeout", durationKind(0, day), 120*time.Second,
			"How long a client waits for a connection before its request fails: `query_wait_timeout` or `ConnectionBorrowTimeout`. 0 is no limit."),
		defineValue("max_client_connections", integerKind(1, 1e6), nil, "The connections that it accepts from tasks."),
	),
)

// noLimit is the assumed value of a limit that was not given.
const noLimit = literal("none")

func (b *builder) readDatabase() sim.Database {
	r := b.root.getChild("database")
	var db sim.Database
	if r.has("instance_class") {
		instance := r.readInstanceClass()
		db.MaxConnections, db.VCPUs = r.getOrDefault("max_connections", instance.MaxConnections), r.getOrDefault("vcpus", instance.VCPUs)
	} else {
		queried := slices.ContainsFunc(b.Config.Services, func(s sim.Service) bool { return s.HasStep(sim.DB, "") })
		r.listDefaultsIf(queried).recordDefault("max_connections", noLimit)
		r.listDefaultsIf(queried).recordDefault("vcpus", noLimit)
		db.MaxConnections, db.VCPUs = r.getInt("max_connections"), r.getFloat("vcpus")
	}
	db.OtherConnections = r.listDefaultsIf(db.MaxConnections > 0).getInt("other_connections")
	db.CPUShare = r.listDefaultsIf(db.VCPUs > 0).getFloat("cpu_share")
	if db.MaxConnections > 0 && db.OtherConnections > db.MaxConnections {
		r.reportError(r.findLastOverridden("other_connections", "max_connections"),
			"other_connections (%d) is above max_connections (%d); change one", db.OtherConnections, db.MaxConnections)
	}
	if r.has("pooler") {
		db.Pooler = r.readPooler(&db)
	}
	return db
}

// readInstanceClass returns the size of instance_class. It is zero if given keys replace it, or after an error.
func (r reader) readInstanceClass() rds.Instance {
	class, isValid := r.getGiven[string]("instance_class")
	if !isValid || r.has("vcpus") && r.has("max_connections") {
		return rds.Instance{}
	}
	instance, err := rds.FindInstance(rds.Engine(r.listDefaultsIf(!r.has("max_connections")).getString("engine")), class)
	if err != nil {
		r.reportError("instance_class", "%s %v", quoteString(class), err)
	}
	return instance
}

// readPooler reads the pooler table of the database table r.
func (r reader) readPooler(db *sim.Database) *sim.Pooler {
	table := r.getChild("pooler")
	p := &sim.Pooler{Type: sim.PoolerType(table.getString("type")), WaitTimeout: table.getDuration("wait_timeout"),
		MaxClientConnections: table.getInt("max_client_connections")}
	isProxy := p.Type == sim.RDSProxy
	// On PostgreSQL, RDS Proxy pins a connection at its first SET, and Rails sends several on every connect.
	engine := rds.Engine(r.listDefaultsIf(isProxy && !table.has("pinned")).getString("engine"))
	p.Pinned = table.getOrDefault("pinned", isProxy && engine.IsPostgreSQL())
	switch {
	case table.has("pool_size"):
		p.PoolSize = table.getInt("pool_size")
	case isProxy && db.MaxConnections > 0: // MaxConnectionsPercent is 100 by default
		p.PoolSize = table.getOrDefault("pool_size", max(1, db.MaxConnections-db.OtherConnections))
	default:
		table.reportMissing("pool_size; add it, such as pool_size = 100")
	}
	return p
}
