//! Copying a Postgres cluster takes a tenth of the time that making one does.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use heptad_servers::{DataDir, Kind, Purpose, Server};
use tokio::process::Command;

use crate::{Output, Site};

impl Site {
    /// Gives `data` an empty private database, which spares the first `heptad up` from making one.
    pub async fn add_database(&self) {
        let data = self.path("data");
        fs::create_dir_all(&data).unwrap();
        let copy =
            Output::of(Command::new("cp").arg("-a").arg(template().await.join("postgres")).arg(data)).await;
        assert!(copy.success, "{}", copy.stderr);
    }
}

/// Made beside the test program by whichever scenario comes first, once for each build.
async fn template() -> PathBuf {
    let program = std::env::current_exe().unwrap();
    let (folder, finished) = (program.with_extension("template"), program.with_extension("template-made"));
    let lock = File::create(program.with_extension("template-lock")).unwrap();
    let _lock = tokio::task::spawn_blocking(|| lock.lock().map(|()| lock)).await.unwrap().unwrap();

    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if modified(&finished) < modified(&program) {
        make(&folder).await;
        fs::write(finished, "made").unwrap();
    }
    folder
}

async fn make(folder: &Path) {
    let _ = fs::remove_dir_all(folder);
    let data_dir = DataDir::claim(folder, Purpose::Engine).unwrap();
    let started = Server::start(&data_dir, Kind::Postgres).await;
    started.unwrap_or_else(|error| panic!("{}", heptad_runtime::Causes(&error))).stop().await;

    let home = folder.join("postgres");
    fs::remove_file(home.join("port")).unwrap();
    fs::write(home.join("cluster/postgresql.auto.conf"), "shared_buffers = 64MB\n").unwrap();
    // The client's half of SCRAM takes a debug build a long time for each connection.
    fs::write(home.join("cluster/pg_hba.conf"), "host all all 127.0.0.1/32 password\n").unwrap();
}
