# Starts and kills the Puma servers of a closed-loop run. It loads the gems once and forks, so
# that a start uses too little CPU to disturb the other tasks.
#
# Input lines are "start ID" and "kill ID". It prints "ID PORT" when a server has booted, and
# kills every server at the end of its input.
require "puma"
require "puma/configuration"
require "rack"
require_relative "app"
require "active_record/connection_adapters/postgresql_adapter"

Warning[:experimental] = false # IO::Buffer

# An App that publishes its CPU time: the time for which it held the GVL asleep, plus what the
# process really used. Each CPU step is shortened by the CPU time that the process has used
# beyond its steps, because time compression would multiply that overhead. Ruby's scheduling
# quantum is not compressed, so a step yields the GVL after each compressed quantum.
class MeteredApp < App
  # counter_path receives the milliseconds as one float64. It is memory-mapped, because a
  # write call would release the GVL.
  def initialize(config, counter_path)
    super(config)
    File.binwrite(counter_path, [0.0].pack("E"))
    @counter_file = File.open(counter_path, "r+")
    @counter = IO::Buffer.map(@counter_file)
    @boot_cpu_ms = read_clock(Process::CLOCK_PROCESS_CPUTIME_ID)
    @quantum_ms = config.fetch("quantum_ms")
    @held_ms = @requested_ms = @pending_shortening_ms = 0.0
  end

  private

  def hold_gvl(ms)
    shortening_ms = (compute_used_ms - @requested_ms - @pending_shortening_ms).clamp(0, ms / 2)
    @pending_shortening_ms += shortening_ms # keeps concurrent steps from subtracting the same overhead
    held_ms = super(ms - shortening_ms, @quantum_ms) { Thread.pass }
    @pending_shortening_ms -= shortening_ms
    @held_ms += held_ms
    @requested_ms += ms
    @counter.set_value(:f64, 0, compute_used_ms)
  end

  def compute_used_ms = @held_ms + read_clock(Process::CLOCK_PROCESS_CPUTIME_ID) - @boot_cpu_ms
end

def run_puma(id, config)
  Process.setsid
  app = launcher = nil
  workers = config.fetch("workers")
  create_app = -> { app = MeteredApp.new(config, "task-#{id}-#{Process.pid}.cpu") }
  configuration = Puma::Configuration.new(config_files: ["-"]) do |puma|
    puma.environment "production"
    puma.bind "tcp://127.0.0.1:0"
    puma.threads config.fetch("threads"), config.fetch("threads")
    puma.workers workers > 1 ? workers : 0
    puma.app { |env| app.call(env) }
    workers > 1 ? puma.before_worker_boot { create_app.call } : create_app.call
    puma.after_booted { $stdout.syswrite("#{id} #{launcher.connected_ports.first}\n") }
  end
  log_writer = Puma::LogWriter.new(File.open("puma.log", "a"), $stderr)
  launcher = Puma::Launcher.new(configuration, events: configuration.events, log_writer:)
  launcher.run
end

config = JSON.parse(File.read("config.json"))
ActiveRecord::Base.name # autoloads the class before the first fork
pids = {}
begin
  $stdin.each_line do |line|
    command, id = line.split
    if command == "start"
      pids[id] = fork { run_puma(id, config) }
      Process.detach(pids[id])
    else
      Process.kill("KILL", -pids.delete(id))
    end
  end
ensure
  pids.each_value { |pid| Process.kill("KILL", -pid) }
end
