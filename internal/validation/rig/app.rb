require "fiddle"
require "json"
require "logger"
require "active_record"

# A Rack application that serves each endpoint of a config.json as a list of timed steps.
# A query string such as "?5.2,40,4.9" gives the milliseconds of each step of one request.
class App
  USLEEP = Fiddle::Function.new(Fiddle::Handle::DEFAULT["usleep"], [Fiddle::TYPE_INT], Fiddle::TYPE_INT, need_gvl: true)

  # Opens the whole connection pool, so each Puma worker must create its own App.
  def initialize(config)
    @endpoints = config.fetch("endpoints").to_h { |name, endpoint| ["/#{name}", endpoint.fetch("steps").map(&:first)] }
    @endpoints["/_warm"] = [["cpu_ms", 1], ["db_ms", 1], ["io_ms", 20]]
    @endpoints["/_health"] = []
    @is_cpu_held = config["cpu_mode"] == "held"
    @is_lease_per_query = config["connection_hold"] == "query"

    ActiveRecord::Base.establish_connection(
      adapter: "postgresql", host: "127.0.0.1", port: ENV.fetch("RIG_PG_PORT"),
      username: "rig", database: "postgres", sslmode: "disable",
      pool: config.fetch("pool"), checkout_timeout: config.fetch("checkout_timeout_s")
    )
    @pool = ActiveRecord::Base.connection_pool
    @lease_method = @pool.respond_to?(:lease_connection) ? :lease_connection : :connection
    Array.new(@pool.size) { @pool.checkout }.each do |connection|
      connection.execute("SELECT pg_sleep(0)").clear
      @pool.checkin(connection)
    end
  end

  def call(env)
    steps = @endpoints[env["PATH_INFO"]]
    return [404, {}, ["unknown_endpoint"]] unless steps

    durations = env["QUERY_STRING"].split(",")
    steps.each_with_index { |(kind, mean_ms), index| run_step(kind, durations[index]&.to_f || mean_ms) }
    [200, {}, ["ok"]]
  rescue ActiveRecord::ConnectionTimeoutError
    [500, {}, ["pool_timeout"]]
  ensure
    @pool.release_connection
  end

  private

  def run_step(kind, ms)
    case kind
    when "cpu_ms" then @is_cpu_held ? hold_gvl(ms) : spin_cpu(ms)
    when "db_ms" then run_query("SELECT pg_sleep(#{ms / 1000.0})")
    when "io_ms" then sleep(ms / 1000.0)
    else raise ArgumentError, "unknown step #{kind}"
    end
  end

  def run_query(sql)
    if @is_lease_per_query
      @pool.with_connection { |connection| connection.execute(sql).clear }
    else
      @pool.public_send(@lease_method).execute(sql).clear
    end
  end

  # The thread's CPU clock does not advance while another thread has the GVL.
  def spin_cpu(ms)
    deadline = read_clock(Process::CLOCK_THREAD_CPUTIME_ID) + ms
    while read_clock(Process::CLOCK_THREAD_CPUTIME_ID) < deadline
      i = 0
      i += 1 while i < 200
    end
  end

  # Sleeps for ms without releasing the GVL, and returns the milliseconds that it slept.
  # Ruby can preempt the thread only between two calls of usleep, so each lasts slice_ms at most.
  # The optional block runs between them.
  def hold_gvl(ms, slice_ms = 10)
    held_ms = 0.0
    loop do
      start = read_clock(Process::CLOCK_MONOTONIC)
      USLEEP.call(([ms - held_ms, slice_ms].min * 1000).ceil)
      held_ms += read_clock(Process::CLOCK_MONOTONIC) - start
      return held_ms if held_ms >= ms

      yield if block_given?
    end
  end

  def read_clock(clock_id) = Process.clock_gettime(clock_id, :float_millisecond)
end
