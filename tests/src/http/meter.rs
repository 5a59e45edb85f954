use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;

use super::{Response, Server};

/// A mains meter that answers as a HomeWizard P1 meter, as a Fronius inverter, and on `/air` as a thermometer in a
/// cold room. Each request brings a new measurement.
pub fn meter(watts: impl Fn() -> u32 + Send + 'static) -> Server {
    let telegrams = AtomicU32::new(0);
    Server::start(move |request| {
        let count = telegrams.fetch_add(1, Ordering::Relaxed);
        let solar_api = |data| Response::ok(json!({ "Body": { "Data": data }, "Head": { "Status": { "Code": 0 } } }));
        match request.path.as_str() {
            "/api" => {
                Response::ok(json!({ "product_type": "HWE-P1", "product_name": "P1 meter", "api_version": "v1" }))
            }
            "/api/v1/data" => Response::ok(json!({
                "smr_version": 50,
                "total_power_import_kwh": 1000.0 + f64::from(count) / 1000.0,
                "active_power_w": watts(),
            })),
            "/solar_api/v1/GetMeterRealtimeData.cgi" => solar_api(
                json!({ "0": { "Meter_Location_Current": 0, "PowerReal_P_Sum": watts(), "TimeStamp": count } }),
            ),
            "/air" => Response::ok(json!({ "air": { "celsius": 12 } })),
            _ => Response::not_found(),
        }
    })
}
