/* Keeps together the code that only some homes or commands run. Linux maps 64 KiB around each function that is
   called, so code that lies among the rest takes memory although it never runs. A name that no longer matches
   anything costs only that memory. */
SECTIONS {
  .text.optional : {
    /* These bear the names below, yet run at every start. The first match wins. */
    *(.text.*drop_in_place* .text.*clap_builder..derive* .text.*mahas8commands3run* .text.*is_due* .text.*ConfigurationFile*)
    *(.text.*Allowance* .text.*via4http5names* .text.*via8claimant*)

    /* Sorting lists that are too long for insertion */
    *(.text.*core*slice*sort*stable*)
    /* The page, while it is open */
    *(.text.*axum*)
    *(.text.*mahas_web*api* .text.*mahas_web*snapshot* .text.*fluent*)
    /* Debugging output and backtraces */
    *(.text.*core..fmt..Debug*)
    *(.text.*gimli* .text.*rustc_demangle* .text.*backtrace_rs*)
    /* Other commands than `run` */
    *(.text.*schemars* .text.*json_schema* .text.*clap_complete* .text.*clap_mangen* .text.*help_template*)
    *(.text.*mahas_sim* .text.*mahas*simulate* .text.*mahas*demo* .text.*mahas*replay* .text.*indicatif*)
    *(.text.*mahas*terminal* .text.*comfy_table* .text.*mahas*commands* .text.*mahas*add_on*)
    /* Setting up */
    *(.text.*toml_edit* .text.*toml..value* .text.*simple_dns* .text.*mahas*editor* .text.*mahas*setup*)
    /* The planner's fallback */
    *(.text.*clarabel* .text.*mahas_planner*reference*)
    /* Clients of MQTT 5 */
    *(.text.*rumqttd*protocol*v5*)
    /* Whatever is asked over HTTP */
    *(.text.*rustls* .text.*webpki* .text.*ring*aead* .text.*reqwest* .text.*hyper* .text._ZN4http* .text._ZN3url*)
    *(.text.*mahas_forecast*sources* .text.*mahas_forecast*fetch* .text.*mahas_forecast*chain*Chain*)
    *(.text.*roxmltree* .text.*encoding_rs*)
    *(.text.*mahas_notify*)
    *(.text.*mahas_home_assistant*)
    /* Devices that are not on MQTT */
    *(.text.*mahas_transports* .text.*tungstenite* .text.*tokio_modbus* .text.*mahas_drivers*via*)
    /* Equipment that many homes lack */
    *(.text.*mahas_agents*ev_charger*)
    *(.text.*mahas_agents*heat_pump*)
    *(.text.*mahas_agents*water_heater* .text.*mahas_agents*hot_water*)
    *(.text.*mahas_agents*battery* .text.*mahas_agents*solar*)
    *(.text.*mahas_agents*appliance*)
  }
} INSERT AFTER .text;
