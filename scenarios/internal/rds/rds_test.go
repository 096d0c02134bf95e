package rds

import (
	"errors"
	"math"
	"testing"
)

func TestFindInstance(t *testing.T) {
	for _, c := range []struct {
		engine         Engine
		class          string
		vcpus          float64
		maxConnections int
		tolerance      float64 // relative; above 0 where the figure depends on DBInstanceClassMemory
	}{
		// The RDS User Guide's examples, in "Quotas and constraints".
		{MySQL, "db.t3.micro", 2, 60, 0.02},
		{MySQL, "db.m7g.large", 2, 630, 0.01},
		// Published results of SHOW max_connections.
		{Postgres, "db.t2.small", 1, 198, 0.04},
		{Postgres, "db.t2.medium", 2, 413, 0.01},
		// The Aurora User Guide's figure, and the formula's cap less AWS's 3 connections.
		{AuroraPostgreSQL, "db.r4.large", 2, 1600, 0.02},
		{Postgres, " DB.R6G.2xlarge", 8, 5000, 0},
		{AuroraPostgreSQL, "r7g.16xlarge", 64, 4997, 0},
		// The Aurora User Guide's table for MySQL.
		{AuroraMySQL, "db.t3.small", 2, 45, 0},
		{AuroraMySQL, "db.t4g.medium", 2, 90, 0},
		{AuroraMySQL, "db.t4g.large", 2, 135, 0},
		{AuroraMySQL, "db.r4.large", 2, 1000, 0},
		{AuroraMySQL, "db.r6g.xlarge", 4, 2000, 0},
		{AuroraMySQL, "db.r5.8xlarge", 32, 5000, 0},
		{AuroraMySQL, "db.r5.12xlarge", 48, 6000, 0},
		{AuroraMySQL, "db.r5.16xlarge", 64, 6000, 0},
		{AuroraMySQL, "db.r5.24xlarge", 96, 7000, 0},
		{AuroraMySQL, "db.r6i.32xlarge", 128, 7000, 0},
		{AuroraMySQL, "db.r7i.48xlarge", 192, 8000, 0},
	} {
		actual, err := FindInstance(c.engine, c.class)
		if err != nil || actual.VCPUs != c.vcpus || math.Abs(float64(actual.MaxConnections)/float64(c.maxConnections)-1) > c.tolerance {
			t.Errorf("%s on %s = %+v, %v; expected %v vCPUs and %d connections", c.engine, c.class, actual, err, c.vcpus, c.maxConnections)
		}
	}
}

func TestFindInstanceErrors(t *testing.T) {
	for class, expected := range map[string]error{
		"db.serverless": errServerless, "": errUnknownClass, "db.m6g": errUnknownClass, "db.m6g.micro": errUnknownClass,
		"db.q9.large": errUnknownClass, "db.m6g.0xlarge": errUnknownClass, "db.m6g.2large": errUnknownClass,
	} {
		if _, err := FindInstance(Postgres, class); !errors.Is(err, expected) {
			t.Errorf("%q: error %v, expected %v", class, err, expected)
		}
	}
}
