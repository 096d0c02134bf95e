// Package rds derives a database's vCPUs and default max_connections from its RDS engine and instance class.
package rds

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Engine is the name of an engine in the RDS API.
type Engine string

// The engines.
const (
	Postgres         Engine = "postgres"
	MySQL            Engine = "mysql"
	AuroraPostgreSQL Engine = "aurora-postgresql"
	AuroraMySQL      Engine = "aurora-mysql"
)

// ListEngines returns the name of every engine.
func ListEngines() []string {
	return []string{string(Postgres), string(MySQL), string(AuroraPostgreSQL), string(AuroraMySQL)}
}

// ParseEngine reads an engine's name, or its adapter's in database.yml, in any letter case.
func ParseEngine(name string) (Engine, error) {
	switch strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(strings.TrimSpace(name))) {
	case "postgres", "postgresql":
		return Postgres, nil
	case "mysql", "mysql2", "trilogy":
		return MySQL, nil
	case "aurora-postgresql", "aurora-postgres":
		return AuroraPostgreSQL, nil
	case "aurora-mysql":
		return AuroraMySQL, nil
	}
	return "", errors.ErrUnsupported
}

// IsPostgreSQL reports whether the engine speaks PostgreSQL's protocol.
func (e Engine) IsPostgreSQL() bool { return e == Postgres || e == AuroraPostgreSQL }

// Instance is the size of a DB instance.
type Instance struct {
	VCPUs          float64
	MaxConnections int // in the default parameter group
}

// The errors are predicates of a sentence whose subject is the instance class.
var (
	errServerless = errors.New("has no fixed size, and Aurora Serverless's scaling is not simulated; " +
		"give vcpus (about a quarter of the maximum ACUs) and max_connections (from SHOW max_connections)")
	errUnknownClass = errors.New(`is not a known instance class; write one such as "db.m6g.large", or give vcpus and max_connections`)
)

// classPattern captures the family, the multiple of xlarge and the size. The prefix is optional.
var classPattern = regexp.MustCompile(`^(?:db\.)?([a-z]\d[a-z\d-]*)\.(?:([1-9]\d?)?xlarge|(micro|small|medium|large))$`)

// gibPerVCPU is the nominal memory of each family, by prefix. The first match applies.
var gibPerVCPU = []struct {
	prefix string
	gib    float64
}{
	{"c", 2}, {"m3", 3.75}, {"m", 4}, {"t", 4}, {"r3", 7.625}, {"r4", 7.625}, {"r", 8}, {"z", 8}, {"i", 8},
	{"x1e", 30.5}, {"x1", 15.25}, {"x2ie", 32}, {"x", 16},
}

// FindInstance returns the size of an instance class, such as db.m6g.large.
func FindInstance(engine Engine, class string) (Instance, error) {
	class = strings.ToLower(strings.TrimSpace(class))
	if strings.Contains(class, "serverless") {
		return Instance{}, errServerless
	}
	match := classPattern.FindStringSubmatch(class)
	if match == nil {
		return Instance{}, errUnknownClass
	}
	// size is the memory in units of the family's GiB per vCPU. It equals the vCPUs except in small burstable classes.
	family, size := match[1], map[string]float64{"micro": 0.25, "small": 0.5, "medium": 1, "large": 2, "": 4}[match[3]]
	if multiple, err := strconv.Atoi(match[2]); err == nil {
		size *= float64(multiple)
	}
	vcpus := size
	switch {
	case family == "t2" && size < 1:
		vcpus = 1
	case family[0] == 't':
		vcpus = max(size, 2)
	case size < 1:
		return Instance{}, errUnknownClass
	}
	for _, candidate := range gibPerVCPU {
		if strings.HasPrefix(family, candidate.prefix) {
			return Instance{vcpus, computeMaxConnections(engine, size*candidate.gib)}, nil
		}
	}
	return Instance{}, errUnknownClass
}

// computeMaxConnections evaluates the formula of the engine's default parameter group for a nominal memory in GiB.
func computeMaxConnections(engine Engine, nominalGiB float64) int {
	const bytesPerGiB = 1 << 30
	if engine == AuroraMySQL {
		// With each logarithm rounded, the formula gives every row of AWS's table for the t and r classes.
		doublings := func(baseBytes float64) float64 { return math.Round(math.Log2(nominalGiB * bytesPerGiB / baseBytes)) }
		return int(max(45, 45*doublings(805306368), 1000*doublings(8187281408)))
	}
	// DBInstanceClassMemory excludes what the operating system and RDS reserve, which AWS does not publish.
	// Its two examples for MySQL, about 60 connections on 1 GiB and 630 on 8 GiB, imply 0.3 GiB and 8%.
	classMemory := (nominalGiB - max(0.3, 0.08*nominalGiB)) * bytesPerGiB
	if engine == MySQL {
		return int(classMemory / 12582880)
	}
	connections := int(min(classMemory/9531392, 5000))
	if engine == AuroraPostgreSQL {
		return connections - 3 // reserved for AWS's automation
	}
	return connections
}
