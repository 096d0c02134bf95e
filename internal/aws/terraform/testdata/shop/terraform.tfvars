environment = "staging"

services = {
  web = {
    cpu      = 2048
    is_web   = true
    limits   = { min = 3, max = 24 }
    targets  = { CPU = 55, Memory = 80 }
    settings = { WEB_CONCURRENCY = 2, RAILS_MAX_THREADS = 5 }
  }
  jobs = {
    limits  = { min = 1 }
    command = ["bundle", "exec", "sidekiq", "-c", "7"]
    targets = { CPU = 70 }
  }
}
