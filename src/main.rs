fn main() -> std::process::ExitCode {
    accel_exporter::cli::main()
}
