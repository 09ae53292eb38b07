fn main() -> std::process::ExitCode {
    azure_search_exporter::cli::main()
}
