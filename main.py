"""Opens the workbench: `uv run main.py [PROJECT | PICTURE | VIDEO] [CLASS_FILE] [SAVE_DIR]`."""

if __name__ == "__main__":
    from app.launch import main

    main()
