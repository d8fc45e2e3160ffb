-- Times are seconds since 1970 in UTC. Paths are relative to the store's folder, with forward
-- slashes, so that the folder can be moved.

CREATE TABLE cameras (
    name TEXT PRIMARY KEY,
    -- 'online', 'offline' or 'stopped' as a recorder last said, or NULL if only files were tagged.
    state TEXT,
    state_since REAL,
    -- A recorder renews this while it runs. Once it has passed, the state is no longer current.
    alive_until REAL,
    -- All the footage ever analysed, and the part of it that went into clips.
    seen_s REAL NOT NULL DEFAULT 0,
    kept_s REAL NOT NULL DEFAULT 0,
    seen_bytes INTEGER NOT NULL DEFAULT 0,
    kept_bytes INTEGER NOT NULL DEFAULT 0,
    -- Pictures left unanalysed, and packets lost, because the machine could not keep up.
    skipped_frames INTEGER NOT NULL DEFAULT 0,
    dropped_packets INTEGER NOT NULL DEFAULT 0,
    -- The size of the camera's files now; triggers keep it.
    stored_bytes INTEGER NOT NULL DEFAULT 0
) STRICT;

-- The files that `tag` has worked on.
CREATE TABLE recordings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    identity TEXT NOT NULL UNIQUE,
    -- Its content and the settings that it was tagged with; NULL until all its events are stored.
    version TEXT,
    source TEXT NOT NULL,
    camera TEXT NOT NULL REFERENCES cameras,
    start_time REAL NOT NULL,
    width INTEGER NOT NULL DEFAULT 0,
    height INTEGER NOT NULL DEFAULT 0,
    seen_s REAL NOT NULL DEFAULT 0,
    kept_s REAL NOT NULL DEFAULT 0,
    seen_bytes INTEGER NOT NULL DEFAULT 0,
    kept_bytes INTEGER NOT NULL DEFAULT 0,
    covered_s REAL NOT NULL DEFAULT 0,
    -- Why the scan was partial, or NULL.
    problem TEXT
) STRICT;

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    camera TEXT NOT NULL REFERENCES cameras,
    kind TEXT NOT NULL,
    start_time REAL NOT NULL,
    -- While the event lasts, the latest moment known to belong to it.
    end_time REAL NOT NULL,
    confidence REAL NOT NULL,
    -- Its recorder renews this while the event lasts, so a crash leaves nothing to repair.
    open_until REAL NOT NULL DEFAULT 0,
    clip TEXT,
    -- When the clip's first picture was taken: the pre-roll is start_time - clip_start_time.
    clip_start_time REAL,
    thumbnail TEXT,
    recording_id INTEGER REFERENCES recordings
) STRICT;
CREATE INDEX events_by_start ON events (start_time);
CREATE INDEX events_by_end ON events (end_time);
CREATE INDEX events_by_camera ON events (camera, start_time);
CREATE INDEX events_by_kind ON events (kind, start_time);
CREATE INDEX events_by_recording ON events (recording_id) WHERE recording_id IS NOT NULL;

-- One row for each vehicle in an event.
CREATE TABLE plates (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    event_id INTEGER NOT NULL REFERENCES events ON DELETE CASCADE,
    text TEXT NOT NULL,
    confidence REAL NOT NULL,
    region TEXT NOT NULL DEFAULT '',
    color TEXT NOT NULL DEFAULT '',
    -- JSON, in pixels of the frame that the crop is from: x, y, width and height; four corners.
    box TEXT NOT NULL DEFAULT '[0, 0, 0, 0]',
    corners TEXT NOT NULL DEFAULT '[]',
    direction TEXT,
    start_time REAL NOT NULL,
    end_time REAL NOT NULL,
    crop TEXT
) STRICT;
CREATE INDEX plates_by_event ON plates (event_id);
CREATE INDEX plates_by_text ON plates (text, event_id);

-- Every file that the store made, and no other: only these are ever deleted. A row is written
-- before its file and outlives its event, so a crash between the two loses track of nothing.
CREATE TABLE files (
    path TEXT PRIMARY KEY,
    camera TEXT NOT NULL REFERENCES cameras,
    event_id INTEGER REFERENCES events ON DELETE SET NULL,
    bytes INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX files_by_event ON files (event_id);

CREATE TRIGGER file_added AFTER INSERT ON files BEGIN
    UPDATE cameras SET stored_bytes = stored_bytes + new.bytes WHERE name = new.camera;
END;
CREATE TRIGGER file_grown AFTER UPDATE OF bytes ON files BEGIN
    UPDATE cameras SET stored_bytes = stored_bytes + new.bytes - old.bytes WHERE name = new.camera;
END;
CREATE TRIGGER file_removed AFTER DELETE ON files BEGIN
    UPDATE cameras SET stored_bytes = stored_bytes - old.bytes WHERE name = old.camera;
END;

-- For searches by camera and kind together, and for the few events that reach far into a period.
CREATE INDEX events_by_camera_and_kind ON events (camera, kind, start_time);
CREATE INDEX long_events ON events (end_time) WHERE end_time - start_time > 600;

-- Every plate with a space after it, once from each starting point: 'AB1 ', 'B1 A', '1 AB', ' AB1'.
-- Any part of a plate is then the beginning of a row. Triggers keep the table.
CREATE TABLE plate_rotations (
    rotation TEXT NOT NULL,
    event_id INTEGER NOT NULL,
    -- The event's, so that many matches can be put in order without visiting their events.
    start_time REAL NOT NULL,
    PRIMARY KEY (rotation, event_id)
) STRICT, WITHOUT ROWID;

-- Where a rotation can start, for the longest plate that can be typed.
CREATE VIEW rotation_starts (place) AS
WITH RECURSIVE counted (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < 25)
SELECT n FROM counted;

CREATE TRIGGER plate_added AFTER INSERT ON plates BEGIN
    INSERT OR IGNORE INTO plate_rotations
    SELECT substr(new.text || ' ' || new.text, place, length(new.text) + 1), id, start_time
    FROM events, rotation_starts WHERE id = new.event_id AND place <= length(new.text) + 1;
END;
CREATE TRIGGER plate_removed AFTER DELETE ON plates BEGIN
    DELETE FROM plate_rotations WHERE event_id = old.event_id AND rotation IN (
        SELECT substr(old.text || ' ' || old.text, place, length(old.text) + 1) FROM rotation_starts
    ) AND NOT EXISTS (SELECT 1 FROM plates WHERE event_id = old.event_id AND text = old.text);
END;
CREATE TRIGGER plate_changed AFTER UPDATE OF text ON plates WHEN new.text != old.text BEGIN
    DELETE FROM plate_rotations WHERE event_id = old.event_id AND rotation IN (
        SELECT substr(old.text || ' ' || old.text, place, length(old.text) + 1) FROM rotation_starts
    ) AND NOT EXISTS (SELECT 1 FROM plates WHERE event_id = old.event_id AND text = old.text);
    INSERT OR IGNORE INTO plate_rotations
    SELECT substr(new.text || ' ' || new.text, place, length(new.text) + 1), id, start_time
    FROM events, rotation_starts WHERE id = new.event_id AND place <= length(new.text) + 1;
END;

-- Plates whose text a person has set. A recorder that is still voting on one leaves it alone.
CREATE TABLE corrections (
    plate_id INTEGER PRIMARY KEY REFERENCES plates ON DELETE CASCADE
) STRICT;
CREATE TRIGGER correction_kept BEFORE UPDATE ON plates
WHEN EXISTS (SELECT 1 FROM corrections WHERE plate_id = old.id) BEGIN
    SELECT RAISE(IGNORE);
END;
